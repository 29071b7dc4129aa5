"""The English part of ACE 2004 to the native format, one text for each document.

    python preprocessing/ace2004.py FOLDER OUT_DIR [--splits LISTS]

FOLDER is LDC2005T09, licensed by the Linguistic Data Consortium. The published counts are the
dual-triaffine paper's. This script has not been run on the real corpus.
"""

import ldc

PUBLISHED = (6_198, 742, 809), (22_204, 2_514, 3_035)

if __name__ == "__main__":
    ldc.main(__doc__, ldc.APF, PUBLISHED)
