"""From raw text to tokens and sentences."""
