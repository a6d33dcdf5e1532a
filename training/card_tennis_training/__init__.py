"""How a Bot is learned and exported. Its public interface is `card-tennis train` and `card-tennis export`."""
