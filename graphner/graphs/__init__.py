"""Graph builders. They know nothing about entities."""
