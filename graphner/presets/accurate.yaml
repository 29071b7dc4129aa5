# A base-size encoder for the corpus's language, which costs about eight times as much as the default.
encoder_size: base
lstm_dim: 384
triaffine:
  dim: 192
  rank: 192
  biaffine_dim: 192
