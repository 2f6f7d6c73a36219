"""Takes the light package's modules from ../tickwork. Each other module becomes a stub that says what to install."""

from pathlib import Path
from pkgutil import iter_modules
from tempfile import TemporaryDirectory

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

STUB = """\
raise ModuleNotFoundError(
    f"{__name__} needs the full Tickwork package, and this is the light one, with only the client and tickwork.jobs. "
    "To replace it, install Tickwork from the same URL without #subdirectory=shared/sdk."
)
"""


class LightPackage(BuildHookInterface):
    def initialize(self, version, build_data):
        self._stubs = TemporaryDirectory()
        if Path(self.root, "tickwork").is_dir():  # An unpacked sdist already has the files.
            return
        package = Path(self.root).parent / "tickwork"
        files = [package / name for name in ("__init__.py", "__main__.py", "py.typed")]
        for _, name, is_folder in iter_modules([str(package)]):
            if name in self.config["modules"]:
                files.append(package / (name if is_folder else f"{name}.py"))
            elif name != "__main__":
                stub = Path(self._stubs.name, f"{name}.py")
                stub.write_text(STUB)
                files.append(stub)
        build_data["force_include"].update({str(file): f"tickwork/{file.name}" for file in files})

    def finalize(self, version, build_data, artifact_path):
        self._stubs.cleanup()
