"""A language model as a Policy, and its exact distance from perfect play on a tiny deck. It needs transformers."""

import os

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # Hugging Face's libraries read it as they are imported

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from card_tennis_agents import Policy, exploit, load
from card_tennis_env import Rules, decode_action, describe, view_of

MODEL, RULES = "HuggingFaceTB/SmolLM2-135M-Instruct", Rules(ranks=3, hand_size=1, match="point")
RANK_NAMES = {12: "Q", 13: "K", 14: "A"}
INTRODUCTION = "A card game. K beats Q, A beats K, Q beats A. Aim at an empty hand to win."


class LanguageModel(Policy):
    """Plays each legal shot in proportion to the probability that the model gives its text."""

    def __init__(self, name, rules):
        super().__init__(rules)
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        self.answers = {}  # by the position's text, since a position may be asked about twice

    def probabilities(self, observations, masks):
        rows = np.zeros(masks.shape, np.float32)
        for row, vector, mask in zip(rows, observations, masks, strict=True):
            view, legal = view_of({"observation": vector, "action_mask": mask}, self.rules), np.flatnonzero(mask)
            if view.forced_miss:  # every shot loses the point, so the model is spared the question
                row[legal] = 1 / len(legal)
                continue
            prompt = f"{INTRODUCTION}\n{describe(view)}\nPlayer 0:"
            if prompt not in self.answers:
                self.answers[prompt] = self.weigh(prompt, [self.shot_text(action) for action in legal])
            row[legal] = self.answers[prompt]
        return rows

    def shot_text(self, action):
        hand, rank, aim = decode_action(self.rules, action)
        return f" {RANK_NAMES[rank]} from {hand} to {aim}"

    @torch.inference_mode()
    def weigh(self, prompt, texts):
        """The probability that the prompt goes on with each text, given that it goes on with one of them."""
        start = self.tokenizer(prompt, return_tensors="pt").input_ids
        memory = self.model(start[:, :-1], logits_to_keep=1).cache  # the prompt is read once for all
        scores = []
        for text in texts:
            tokens = self.tokenizer(text, add_special_tokens=False, return_tensors="pt").input_ids
            logits = self.model(torch.hstack([start[:, -1:], tokens[:, :-1]]), cache=memory).logits
            scores.append(-torch.nn.functional.cross_entropy(logits[0], tokens[0], reduction="sum"))
            memory.crop(-tokens.shape[1])
        return torch.stack(scores).softmax(dim=0).numpy()


for name, agent in {MODEL: LanguageModel(MODEL, RULES), "random": load("random", RULES)}.items():
    result = exploit(agent, RULES)
    print(f"{name}: exploitability {result.value.value:.2%} ±{result.value.margin:.2%}, by {result.method}")
