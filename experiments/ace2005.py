"""Experiments on ACE 2005, for which the dual-triaffine paper prints the settings of ACE 2004.

python experiments/ace2005.py DATA [--config paper] [--study NAME] [--model NAME]
"""

import runner
from ace2004 import CONFIGS

if __name__ == "__main__":
    runner.main("ace2005", __doc__, CONFIGS)
