"""Rule-based NLU for bus requests. Each rule extracts its phrases and tags them."""
