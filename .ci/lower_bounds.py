"""Print the oldest versions that pyproject.toml allows, as constraints for pip."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
extras = project["optional-dependencies"]
optional = [each for extra in ("datasets", "plot", "pretrained") for each in extras[extra]]
for requirement in [*project["dependencies"], *optional]:
    name, oldest = requirement.split(">=")
    print(f"{name}=={oldest}")
print("polars<2")  # whose column names the oldest scikit-learn can read
