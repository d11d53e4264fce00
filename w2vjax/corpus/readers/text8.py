"""A TFDS builder for text8. Importing this module registers it."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow_datasets as tfds

URL = "https://mattmahoney.net/dc/text8.zip"
SIZE = 31_344_016
SHA256 = "a6640522afe85d1963ad56c05b0ede0a0c000dddc9671758a6cc09b7a38e5232"
EXAMPLE_BYTES = 1 << 16


class Text8(tfds.core.GeneratorBasedBuilder):
    """100 MB of English Wikipedia as lower-case letters and spaces, prepared by Matt Mahoney."""

    VERSION = tfds.core.Version("1.0.0")

    @property
    def url_infos(self) -> dict[str, Any]:
        size = tfds.core.utils.Size(SIZE)
        return {URL: tfds.download.checksums.UrlInfo(size, checksum=SHA256, filename="text8.zip")}

    def _info(self) -> tfds.core.DatasetInfo:
        return tfds.core.DatasetInfo(
            builder=self,
            description=self.__doc__,
            features=tfds.features.FeaturesDict({"text": tfds.features.Text()}),
            homepage="https://mattmahoney.net/dc/textdata.html",
            disable_shuffling=True,
        )

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Iterator]:
        return {"train": self._generate_examples(Path(dl_manager.download(URL)))}

    def _generate_examples(self, path: Path) -> Iterator[tuple[int, dict[str, str]]]:
        """Yield the one line of `path` split at spaces, in examples of about 11,000 words."""
        with zipfile.ZipFile(path) as archive, archive.open("text8") as file:
            index = 0
            while text := file.read(EXAMPLE_BYTES):
                while not text.endswith(b" ") and (byte := file.read(1)):
                    text += byte
                yield index, {"text": text.decode()}
                index += 1
