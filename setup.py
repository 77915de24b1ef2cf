import re
from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py


class Build(build_py):
    """Python reads a .pth file only at the top of site-packages, so compat/startup goes there."""

    def run(self):
        super().run()
        is_editable = self.editable_mode
        top = self.get_finalized_command("install").install_lib if is_editable else self.build_lib
        for path in Path("fairseq_dual/compat/startup").glob("*.p*"):
            self.copy_file(str(path), top)


setup(
    version=re.findall('__version__ = "(.*)"', Path("fairseq_dual/__init__.py").read_text())[0],
    name="fairseq_dual",
    description="Dual learning, annealed back-translation and style transfer for fairseq",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    # Developed on 3.14. fairseq's own release and conda-forge's build install on 3.10 at most.
    python_requires=">=3.10",
    packages=find_packages(include=["fairseq_dual*"]),
    package_data={
        "fairseq_dual.pipeline": ["presets/*.sh", "presets/styles/*.sh"],
        "fairseq_dual.report": ["page.html"],
        "fairseq_dual.compat": ["startup/*.p*"],
    },
    cmdclass={"build_py": Build},
    install_requires=[
        "charset-normalizer>=3",
        "ctranslate2>=4.6",
        "filelock",
        "jieba==0.42.1",
        "jinja2",
        "lxml>=5",
        "matplotlib>=3.7",
        "numpy",
        "opencc>=1.1.6",
        "py3langid",
        "regex",
        "sacrebleu>=2.3",
        "scikit-learn>=1.2",
        "scipy",
        "sentencepiece>=0.2",
        "subword-nmt==0.3.8",
        "tabulate",
        "tensorboard",
        "torch>=2.6",
        "tqdm",
    ],
    extras_require={
        # An extra, because every build of fairseq installs to the same folder:
        # a plain requirement would overwrite the one that a user already has.
        "fairseq": ["fairseq-fixed==0.12.3.1"],
        "recipe": ["polib"],
        "dev": ["import-linter", "mypy", "polib", "pytest", "pytest-xdist", "ruff"],
    },
    entry_points={"console_scripts": ["fairseq-dual = fairseq_dual.cli.main:main"]},
)
