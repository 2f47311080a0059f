"""Fusion: agreement, fused confidence and regions."""
