"""What a pull has to do, worked out from a repository's listing before anything large is fetched."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from localmem.errors import LocalmemError
from localmem.models import choose
from localmem.models.architecture import Architecture, NotConvertible
from localmem.models.catalogue import EmbedderSpec, ModelSpec
from localmem.models.convert import check_tokenizer, convert
from localmem.models.hub import RemoteFile, Repo
from localmem.models.quantise import BITS_PER_WEIGHT, check_quant, quantise
from localmem.models.vocabulary import TOKENIZER_FILES
from localmem.progress import size_text


@dataclass(frozen=True)
class Download:
    """Files that are used as they come."""

    DOWNLOADS = "downloads"

    repo: Repo
    folder_name: str
    names: list[str]

    @property
    def files(self) -> list[RemoteFile]:
        return [self.repo.files[name] for name in self.names]

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    @property
    def peak_size(self) -> int:
        return self.size

    @property
    def summary(self) -> str:
        return f"{size_text(self.size)} from {self.repo.name}"

    def clear_leftovers(self, work: Path) -> None:
        """Deletes what a killed pull left that cannot be resumed."""
        wanted = {work / self.DOWNLOADS / name for name in self.names}
        for path in list(work.rglob("*")):
            if path.is_file() and path not in wanted:
                path.unlink()

    def run(self, work: Path) -> Path:
        """Returns the folder, inside `work`, that holds the result."""
        self.repo.download(self.names, work / self.DOWNLOADS)
        return work / self.DOWNLOADS


@dataclass(frozen=True)
class Conversion(Download):
    """A safetensors checkpoint that becomes one quantised GGUF file."""

    architecture: Architecture
    quant: str

    @property
    def result_size(self) -> int:
        return int(self.architecture.parameters * BITS_PER_WEIGHT[self.quant] / 8)

    @property
    def peak_size(self) -> int:
        return 2 * self.size + self.result_size

    @property
    def summary(self) -> str:
        return f"{super().summary}, to convert to {self.quant} (about {size_text(self.result_size)})"

    def run(self, work: Path) -> Path:
        source, unquantised, result = work / self.DOWNLOADS, work / "unquantised.tmp", work / "result"
        weights = [name for name in self.names if name.endswith(".safetensors")]
        result.mkdir(exist_ok=True)
        try:
            self.repo.download([name for name in self.names if name not in weights], source, quiet=True)
            check_tokenizer(source, self.architecture, unquantised)
            self.repo.download(weights, source)
            convert(source, self.architecture, unquantised, name=self.repo.name.split("/")[1])
            quantise(unquantised, result / f"{self.folder_name}.gguf", self.quant)
        except BaseException as error:
            # The download is kept for another try, unless none can succeed.
            shutil.rmtree(work if isinstance(error, NotConvertible) else result)
            raise
        finally:
            unquantised.unlink(missing_ok=True)
        return result


def plan_pull(spec: ModelSpec | EmbedderSpec) -> Download:
    repo = Repo(str(spec.repo))
    if isinstance(spec, EmbedderSpec):
        return _plan_embedder(repo)
    models = choose.gguf_models(repo.files)
    convertible = "config.json" in repo.files and any(name.endswith(".safetensors") for name in repo.files)
    if convertible and not spec.file and not choose.matching_ggufs(repo.files, None, spec.quant):
        try:
            return _plan_conversion(repo, check_quant(spec.quant or choose.DEFAULT_QUANT))
        except NotConvertible:
            if not models:
                raise
    if not models:
        wanted = "GGUF files" if spec.file else "GGUF or safetensors model"
        raise LocalmemError(f"{repo.name} has no {wanted}. Use a repository with a GGUF file.")
    names = choose.choose_gguf(repo.name, repo.files, spec.file, spec.quant)
    return Download(repo, choose.SOLE_MODEL_FOLDER if len(models) == 1 else choose.stem(names[0]), names)


def _plan_embedder(repo: Repo) -> Download:
    folders = []
    if "modules.json" in repo.files:
        folders = repo.read_json("modules.json", lambda modules: [module["path"] for module in modules])
    names = choose.embedder_files(repo.files, folders)
    if not any(name.endswith((".safetensors", ".bin")) for name in names):
        raise LocalmemError(f"{repo.name} has no weights for sentence-transformers. Name another embedder.")
    return Download(repo, choose.EMBEDDER_FOLDER, names)


def _plan_conversion(repo: Repo, quant: str) -> Conversion:
    architecture = Architecture.from_config(repo.name, repo.read_json("config.json"))
    weights, index = ["model.safetensors"], "model.safetensors.index.json"
    if weights[0] not in repo.files and index in repo.files:
        weights = repo.read_json(index, lambda document: sorted(set(document["weight_map"].values())))
    if missing := [name for name in ("tokenizer.json", *weights) if name not in repo.files]:
        raise architecture.refusal(f"it has no {missing[0]}")
    names = [name for name in TOKENIZER_FILES if name in repo.files] + weights
    return Conversion(repo, f"{repo.name.split('/')[1]}-{quant}", names, architecture, quant)
