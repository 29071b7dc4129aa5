# F1 as the two papers print it, by dataset and variant.
f1:
  genia:
    triaffine: 80.90
    mhgat: 82.2
    no-sdti: 80.2
    no-constituency: 81.0
    no-dependency: 80.7
    single-scale: 80.5
    no-depth-bias: 80.4
    no-gate: 81.6
    no-residual: 81.2
    no-semantic: 80.1
    no-biaffine: 80.2
    no-hierarchy: 81.2
    class-loss-only: 78.8
    no-hierarchy-loss: 81.5
    gated-fusion: 81.1
    attention-fusion: 80.5
  ace2004: {triaffine: 87.66, mhgat: 88.9}
  ace2005:
    triaffine: 86.86
    biaffine-alone: 85.65
    one-stage: 85.90
    no-distance: 86.28
    no-region: 86.46
    mhgat: 88.3
    no-sdti: 86.9
    no-constituency: 87.4
    no-dependency: 87.3
    single-scale: 87.3
    no-depth-bias: 87.5
    no-gate: 87.9
    no-residual: 87.5
    no-semantic: 86.9
    no-biaffine: 87.5
    no-hierarchy: 86.8
    class-loss-only: 85.6
    no-hierarchy-loss: 87.8
    gated-fusion: 86.8
    attention-fusion: 87.1
  kbp2017: {mhgat: 87.4}
  germeval2014: {mhgat: 76.3}
  resume: {triaffine: 96.24}

# The MHGAT paper's tables 5 and 6.
strata:
  genia:
    depth 0: 87.2
    depth 1: 83.0
    depth 2+: 80.2
    length 1-2: 86.1
    length 3-5: 81.7
    length 6-10: 78.8
    length 11+: 75.2
    label protein: 79.8
    label DNA: 83.5
    label RNA: 78.1
    label cell_line: 78.2
    label cell_type: 76.7
    rare: 70.7
    parent_child: 82.3
    deep_nested: 78.5
  ace2005: {parent_child: 85.2, deep_nested: 81.0}
