"""Experiments on CRAFT, which neither paper uses. One entity in fifty is discontinuous.

python experiments/craft.py DATA [--config fast] [--model NAME] [--set discontinuous=false]
"""

import runner

CONFIGS = {}

if __name__ == "__main__":
    runner.main("craft", __doc__, CONFIGS)
