"""Experiments on GENIA. The `paper` presets are the papers' settings for this corpus.

python experiments/genia.py DATA [--config paper] [--study NAME] [--model NAME]
"""

import runner

CONFIGS = {}

if __name__ == "__main__":
    runner.main("genia", __doc__, CONFIGS)
