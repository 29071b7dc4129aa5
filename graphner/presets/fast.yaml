# The first two layers of the encoder only.
encoder_layers: 2
