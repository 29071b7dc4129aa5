"""The English part of KBP 2017 to the native format, one text for each document.

    python preprocessing/kbp2017.py FOLDER OUT_DIR [--splits LISTS]

FOLDER holds the Rich ERE packages of the TAC KBP 2017 evaluation and its training data, licensed by the
Linguistic Data Consortium: each source document with its NAME.rich_ere.xml, in any subfolders. The
published counts are the MHGAT paper's. This script has not been run on the real corpus.
"""

import ldc

PUBLISHED = (10_546, 545, 4_267), (31_236, 1_879, 12_601)

if __name__ == "__main__":
    ldc.main(__doc__, ldc.ERE, PUBLISHED)
