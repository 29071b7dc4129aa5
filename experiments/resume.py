"""Experiments on the Chinese Resume corpus. The dual-triaffine paper prints no settings for it.

python experiments/resume.py DATA [--config paper] [--study NAME] [--model NAME]
"""

import runner

CONFIGS = {
    "all": {"encoder": "google-bert/bert-base-chinese", "parser": "zh_core_web_sm"},
    "paper.triaffine": {"encoder_lr": 1e-5},
}

if __name__ == "__main__":
    runner.main("resume", __doc__, CONFIGS)
