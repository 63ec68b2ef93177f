"""The means to declare a setting. Nothing here loads torch, NumPy or pydantic on import."""
