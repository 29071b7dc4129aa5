"""Experiments on KBP 2017. The dual-triaffine paper has none, so its `paper` settings are those of ACE.

python experiments/kbp2017.py DATA [--config paper] [--study NAME] [--model NAME]
"""

import runner
from ace2004 import CONFIGS

if __name__ == "__main__":
    runner.main("kbp2017", __doc__, CONFIGS)
