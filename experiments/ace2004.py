"""Experiments on ACE 2004.

python experiments/ace2004.py DATA [--config paper] [--study NAME] [--model NAME]
"""

import runner

CONFIGS = {
    "paper.triaffine": {
        "encoder": "google-bert/bert-large-uncased",
        "encoder_lr": 1e-5,
        "lstm_dim": 512,  # each direction
        "epochs": 50,
        "embedding_dropout": 0.5,
    }
}

if __name__ == "__main__":
    runner.main("ace2004", __doc__, CONFIGS)
