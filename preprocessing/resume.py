"""The Chinese Resume corpus to the native format.

    python preprocessing/resume.py FOLDER OUT_DIR

FOLDER is ResumeNER/ in github.com/jiesutd/LatticeLSTM (Yue Zhang and Jie Yang). The published counts are of
its well-formed entities. Two more in train are cut by a sentence break, and their four halves are kept.
"""

import common

PUBLISHED = (3_821, 463, 477), (13_436, 1_497, 1_630)

if __name__ == "__main__":
    common.run(common.arguments(__doc__), common.tagged_columns, PUBLISHED)
