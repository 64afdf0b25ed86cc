"""The probe: sent to the engine's interpreter, where it taps and moves tensors."""
