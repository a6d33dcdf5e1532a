"""The learners that are compared, each behind the same two methods."""
