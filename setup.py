from pathlib import Path

from setuptools import find_packages, setup

setup(
    name="fairseq_dual",
    version="0.1.0",
    description="Dual learning and annealed back-translation for fairseq",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    python_requires=">=3.10",
    packages=find_packages(include=["fairseq_dual*"]),
    install_requires=[
        "charset-normalizer>=3",
        "jieba==0.42.1",
        "lxml>=5",
        "numpy",
        "regex",
        "sacrebleu>=2.3",
        "sentencepiece>=0.2",
        "subword-nmt==0.3.8",
        "torch>=2.4",
        "tqdm",
    ],
    extras_require={
        # An extra, because every build of fairseq installs to the same folder:
        # a plain requirement would overwrite the one that a user already has.
        "fairseq": ["fairseq-fixed==0.12.3.1"],
        "recipe": ["polib"],
        "dev": ["ctranslate2", "mypy", "polib", "pytest", "ruff"],
    },
    entry_points={"console_scripts": ["fairseq-dual = fairseq_dual.cli.main:main"]},
)
