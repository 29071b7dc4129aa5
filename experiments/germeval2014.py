"""Experiments on GermEval 2014. The MHGAT paper names no German encoder.

python experiments/germeval2014.py DATA [--config paper] [--study NAME] [--model NAME]
"""

import runner

CONFIGS = {
    "all": {"parser": "de_core_news_sm"},
    "paper": {"encoder": "google-bert/bert-base-multilingual-cased"},
    "paper.triaffine": {"encoder_lr": 1e-5},
    "paper.mhgat": {"benepar": "benepar_de2"},
}

if __name__ == "__main__":
    runner.main("germeval2014", __doc__, CONFIGS)
