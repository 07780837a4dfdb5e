"""Long runs that show that a target survives clrprobe. scripts/soak starts them."""
