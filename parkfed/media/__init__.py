"""Pictures and videos: finding, decoding and drawing on them."""
