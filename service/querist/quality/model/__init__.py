"""How good the model is on new texts, and when more labels stop improving it."""
