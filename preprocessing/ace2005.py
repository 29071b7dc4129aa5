"""The English part of ACE 2005 to the native format, one text for each document.

    python preprocessing/ace2005.py FOLDER OUT_DIR [--splits LISTS]

FOLDER is LDC2006T06, licensed by the Linguistic Data Consortium. The published counts are the
dual-triaffine paper's. This script has not been run on the real corpus.
"""

import ldc

PUBLISHED = (7_285, 968, 1_058), (24_827, 3_234, 3_041)

if __name__ == "__main__":
    ldc.main(__doc__, ldc.APF, PUBLISHED)
