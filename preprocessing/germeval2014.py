"""GermEval 2014, with both layers and all 12 labels, to the native format.

    python preprocessing/germeval2014.py FOLDER OUT_DIR

FOLDER holds NER-de-train.tsv, NER-de-dev.tsv and NER-de-test.tsv, from the data page of the GermEval 2014
NER shared task (Darina Benikova, Chris Biemann and Marc Reznicek; CC BY 4.0). The published counts are the
MHGAT paper's.
"""

import common

PUBLISHED = (24_001, 2_199, 5_099), (31_545, 2_886, 6_693)

if __name__ == "__main__":
    common.run(common.arguments(__doc__), common.tagged_columns, PUBLISHED)
