"""What the tests share: scripted models, mock servers, front ends and stories."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
