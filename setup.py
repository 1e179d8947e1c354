"""The folders here install as `mealscope.*`, which pyproject.toml can only say with a list."""

from setuptools import find_packages, setup

if __name__ == "__main__":
    setup(packages=["mealscope", *(f"mealscope.{name}" for name in find_packages())])
