"""From raw text to tokens, sentences and parses."""
