"""Files to gray pictures to a quantized corpus."""
