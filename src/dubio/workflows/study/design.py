"""What a study file says, and the runs that follow from it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

from dubio.base.errors import InputError, choose, listing
from dubio.labels import Columns, Noise
from dubio.training.settings import Settings
from dubio.workflows.common import TEST_SHARE

MAX_RUNS = 100_000
DEFAULT_MODEL = "default"
NO_NOISE = "none"


@dataclass(frozen=True)
class DataSection:
    """`[data]`: where the samples come from, and how they are split.

    Attributes
    ----------
    table, slides, arrays, simulate
        One of: a label table, a slide table, an .npz file of images, or "doppler" for the simulated events.
    truth
        A second table of the same items or slides, whose labels the test split is scored against.
    test_share
        For data without a test split of their own.
    train_items, test_items
        The most to use, drawn afresh for each seed.
    """

    table: Path | None = None
    slides: Path | None = None
    arrays: Path | None = None
    simulate: str | None = None
    features: Path | None = None
    truth: Path | None = None
    sample_rate: float | None = None
    columns: Columns = field(default_factory=Columns)
    test_share: float = TEST_SHARE
    train_items: int | None = None
    test_items: int | None = None

    def __post_init__(self) -> None:
        sources = ("table", "slides", "arrays", "simulate")
        if sum(getattr(self, name) is not None for name in sources) != 1:
            raise InputError(f'[data] needs exactly one of {listing(sources)}, as in table = "labels.csv".')
        if self.simulate is not None:
            choose({"doppler": None}, self.simulate, "simulated data set")
        for name, needs in {"features": ["table"], "sample_rate": ["table"], "truth": ["table", "slides"]}.items():
            if getattr(self, name) is not None and not any(getattr(self, each) for each in needs):
                raise InputError(f"data.{name} goes only with data.{' or data.'.join(needs)}.")
        if not 0 < self.test_share < 1:
            raise InputError(f"data.test_share must be between 0 and 1, not {self.test_share:g}.")
        for name, least in {"train_items": 2, "test_items": 1, "sample_rate": 1e-6}.items():
            if (value := getattr(self, name)) is not None and value < least:
                raise InputError(f"data.{name} must be {least} or more, not {value:g}.")


@dataclass(frozen=True)
class SlideSection:
    """`[slides]`: the options of `dubio slide train` that have these names, and how many slides to draw `maps` of."""

    tile: int | None = None
    mpp: float | None = None
    preset: str = "default"
    tissue_only: bool = True
    background: str = "background"
    rename: Mapping[str, str] = field(default_factory=dict)
    partly: bool = False
    tiles_per_slide: int = 500
    neighbourhood: int = 3
    maps: int = 3

    def __post_init__(self) -> None:
        if self.maps < 0:
            raise InputError(f"slides.maps must be 0 or more, not {self.maps}.")


@dataclass(frozen=True)
class NoiseSection:
    """`[noise]`: each of the kinds at each of the rates, with the other fields of `Noise`."""

    kinds: Sequence[str] = ("symmetric",)
    rates: Sequence[float] = ()
    matrix: Sequence[Sequence[float]] | None = None
    soft: str = "roll"

    def __post_init__(self) -> None:
        _check_list("noise.kinds", self.kinds)
        _check_list("noise.rates", self.rates or [0])
        for rate in self.rates:
            if not 0 <= rate <= 1:
                raise InputError(f"noise.rates holds {rate:g}. A rate is from 0 to 1, so 40% is 0.4.")
        if ("matrix" in self.kinds) != (self.matrix is not None):
            raise InputError('noise.matrix and the kind "matrix" go together. Give both or neither.')
        if len(set(map(len, self.matrix or ()))) > 1:
            raise InputError("The rows of noise.matrix differ in length. Give each a chance for every class.")
        if not self.rates and set(self.kinds) - {"symmetric", "matrix"}:
            raise InputError("noise.kinds needs noise.rates, as in rates = [0, 0.2, 0.4].")

    @property
    def levels(self) -> list[Noise]:
        """The grid's noise. A rate of 0 is the same for every kind, and stands once."""
        rates = sorted(filter(None, self.rates))
        levels = [Noise(kind, rate, soft=self.soft) for kind in self.kinds if kind != "matrix" for rate in rates]
        levels += [Noise("matrix", 0.0, self.matrix, self.soft)] * (self.matrix is not None)
        return [Noise(NO_NOISE), *levels] if 0 in self.rates or not levels else levels


@dataclass(frozen=True)
class TrainingSection:
    """`[training]`: fields of `Settings`, for every run."""

    finetune: bool = False
    flips: bool = False
    balance: float | None = None
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    size: int | None = None
    calibrate: bool = True
    precision: str = "auto"
    compile: bool = False

    def __post_init__(self) -> None:
        if not 0 <= (self.balance or 0) <= 1:
            raise InputError(f"training.balance must be from 0 to 1, not {self.balance:g}.")
        self.settings(DEFAULT_MODEL)

    def settings(self, model: str, method: str = "auto", seed: int = 0, device: str = "auto") -> Settings:
        """The settings of one run."""
        named = None if model == DEFAULT_MODEL else model
        return Settings(method=method, model=named, folds=0, seed=seed, device=device, **asdict(self))


@dataclass(frozen=True)
class Cell:
    """One run of the grid."""

    model: str
    method: str
    noise: Noise
    seed: int


@dataclass(frozen=True)
class Study:
    """A study file.

    Attributes
    ----------
    seeds
        How many, from 0; or the seeds themselves.
    baseline
        The method that differences are taken from: by default `ce`, or without it the first.
    positive
        The classes that together count as a finding, for sensitivity, specificity and ROC curves.
    """

    data: DataSection | None = None
    title: str = ""
    models: Sequence[str] = (DEFAULT_MODEL,)
    methods: Sequence[str] = ("ce", "soft-ce", "sce", "jsd", "gce", "auto")
    seeds: int | Sequence[int] = 5
    baseline: str | None = None
    positive: Sequence[str] = ()
    noise: NoiseSection = field(default_factory=NoiseSection)
    training: TrainingSection = field(default_factory=TrainingSection)
    slides: SlideSection = field(default_factory=SlideSection)

    def __post_init__(self) -> None:
        if self.data is None:
            raise InputError('there is no [data] section. Add one, with a line such as table = "labels.csv".')
        if self.data.slides is None and self.slides != SlideSection():
            raise InputError("[slides] goes only with a slide table in data.slides.")
        count = self.seeds if isinstance(self.seeds, int) else len(self.seeds)
        if (runs := count * len(self.models) * len(self.methods) * len(self.noise.levels)) > MAX_RUNS:
            raise InputError(f"the grid has {runs:,} runs, and the limit is {MAX_RUNS:,}. Split the study.")
        for name, values in {"models": self.models, "methods": self.methods}.items():
            _check_list(name, values)
        if count < 1 or min(self.seed_list) < 0:
            raise InputError("seeds must be a count from 1, as in seeds = 5, or a list of whole numbers from 0.")
        _check_list("seeds", self.seed_list)
        if self.baseline_method not in self.methods:
            raise InputError(f"the baseline {self.baseline} is not among the methods. Add it to them.")

    @property
    def source(self) -> DataSection:
        """The data section, which every study has."""
        assert self.data is not None
        return self.data

    @property
    def seed_list(self) -> list[int]:
        """The seeds, earliest first."""
        return list(range(self.seeds) if isinstance(self.seeds, int) else self.seeds)

    @property
    def baseline_method(self) -> str:
        """The baseline, named or not."""
        return self.baseline or ("ce" if "ce" in self.methods else self.methods[0])

    @cached_property
    def cells(self) -> list[Cell]:
        """Every run, seed by seed."""
        levels = self.noise.levels
        return [
            Cell(model, method, noise, seed)
            for seed in self.seed_list
            for model in self.models
            for method in self.methods
            for noise in levels
        ]


def level_name(noise: Noise) -> str:
    """The noise as a table's heading.

    Examples
    --------
    >>> level_name(Noise("pair", 0.125)), level_name(Noise(NO_NOISE))
    ('12.5% pair', 'No added noise')
    """
    return {NO_NOISE: "No added noise", "matrix": "Matrix"}.get(noise.kind, f"{100 * noise.rate:.10g}% {noise.kind}")


def _check_list(name: str, values: Sequence[object]) -> None:
    if not values:
        raise InputError(f"{name} is empty. List at least one, or remove the line.")
    if repeated := [value for value, count in Counter(values).items() if count > 1]:
        raise InputError(f"{name} holds {listing(repeated)} more than once.")
