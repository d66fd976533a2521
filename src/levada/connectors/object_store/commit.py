"""A commit whose targets may be in object storage, where nothing can be renamed.

Outputs are staged on the local disk. Each target's ledger is then given a journal, the files are uploaded under new
names, and one conditional request to the first ledger commits the whole run, local folders included.
"""

from __future__ import annotations

import shutil
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress

from levada.connectors.object_store.addresses import address_of, is_in_store
from levada.connectors.object_store.clients import StoreError
from levada.connectors.object_store.lease import Lease
from levada.connectors.object_store.ledger import Journal, Ledger, is_ledger, ledger_url
from levada.connectors.object_store.objects import in_parallel
from levada.connectors.object_store.session import Stores
from levada.errors import Problem
from levada.portable.publishing.commit import Commit, check_apart
from levada.portable.publishing.datasets import STATE_PREFIX, SUCCESS, Dataset
from levada.portable.publishing.files import Files
from levada.portable.refusal import RefusalError


class StoreCommit(Commit):
    def __init__(
        self,
        files: Files,
        stores: Stores,
        targets: Collection[str],
        sources: Iterable[str],
        waiting: Callable[[str], None],
        warn: Callable[[Problem], None],
        single_files: Collection[str] = (),
    ) -> None:
        local = [each for each in targets if not stores.reaches(each)]
        super().__init__(files, local, sources, waiting, stores.ask_ledger)
        self._stores, self._warn = stores, warn
        self._single_files = set(map(files.resolve, single_files))
        remote = {files.resolve(each) for each in targets if stores.reaches(each)}
        check_apart(remote)
        # Every run takes its leases in the same order, however it spells their URLs.
        self._leases = {
            each: Lease(stores.objects, ledger_url(each, each in self._single_files), self._id)
            for each in sorted(remote, key=lambda url: (address_of(url).identity, address_of(url).key))
        }
        self._taken: list[Lease] = []
        self._begun: list[Lease] = []
        self._outcome: bool | None = False
        """Whether this run committed. None while that is not known."""

    def __enter__(self) -> StoreCommit:
        super().__enter__()
        try:
            for target, lease in self._leases.items():
                self._taken.append(lease)
                lease.take(self._notice(target))
                lease.settle()
        except BaseException:
            with self._locks:
                for lease in self._taken:
                    lease.release(is_finished=False)
            raise
        self._stores.forget()
        return self

    def __exit__(self, *error: object) -> None:
        is_finished = False
        try:
            super().__exit__(*error)
            is_finished = True
        except OSError:
            if not self._outcome:
                raise
        finally:
            is_finished &= all([self._settle(each) for each in self._begun])  # noqa: C419
            for lease in self._taken:
                lease.release(is_finished)
            shutil.rmtree(self._local_folder, ignore_errors=True)

    def _settle(self, lease: Lease) -> bool:
        if self._outcome is None:
            return False
        for _ in range(2):
            with suppress(StoreError):
                try:
                    lease.settle(self._outcome)
                    return lease.ledger.record.owner == self._id
                finally:
                    if not self._outcome:
                        lease.withdraw()
        state = "is published, but the files that it replaces" if self._outcome else "is unchanged, but new files"
        self._warn(
            Problem(
                f"{lease.ledger.folder} {state} could not be removed",
                hint="Levada passes over them, and other programs see them until the next run that writes there.",
            )
        )
        return False

    @property
    def _local_folder(self) -> str:
        return f"{self._stores.scratch()}/uploads-{self._id}"

    def _staging(self, dataset: Dataset) -> str:
        if dataset.path not in self._leases:
            return super()._staging(dataset)
        return f"{self._local_folder}/{list(self._leases).index(dataset.path)}"

    def _flush(self, folder: str) -> None:
        if not folder.startswith(self._local_folder):
            super()._flush(folder)

    def _changed(self) -> list[Dataset]:
        return [each for each in super()._changed() if each.path not in self._leases]

    def _has_committed(self, run: str, ledger: str) -> bool:
        if run != self._id:
            return super()._has_committed(run, ledger)
        if self._outcome is None:
            raise self._unknown()
        return self._outcome

    def upload(self) -> None:
        if self._begun:
            return
        changed = [each for each in super()._changed() if each.path in self._leases]
        planned = [self._planned(each, self._leases[changed[0].path]) for each in changed]
        uploads: list[tuple[str, str]] = []
        for lease, journal, files in planned:
            self._begun.append(lease)
            lease.begin(journal)
            uploads += [(file, f"{lease.ledger.folder}/{name}") for name, file in files.items()]
        in_parallel(lambda each: self._stores.objects.upload(*each), uploads, threads=4)

    def _planned(self, dataset: Dataset, home: Lease) -> tuple[Lease, Journal, dict[str, str]]:
        """The journal for one target, and the local file behind each name to upload."""
        lease, is_single = self._leases[dataset.path], dataset.path in self._single_files
        if is_single:
            before, contents = set[str](), {dataset.path.rpartition("/")[2]: each for each in dataset.contents.values()}
        else:
            before, contents = set(dataset.before), {k: v for k, v in dataset.contents.items() if k != SUCCESS}
        self._check_untouched(dataset, lease, is_single)
        new = {name: place for name, place in contents.items() if not is_in_store(place)}
        fixed = [name for name in new if is_single or name.startswith(STATE_PREFIX) or name in before]
        replacing = {f"_levada_upload_{self._id}_{at}.state": name for at, name in enumerate(fixed)}
        files = {upload: new.pop(name) for upload, name in replacing.items()} | new
        journal = Journal(
            run=self._id,
            home=None if lease is home else home.ledger.url,
            added=list(new),
            replacing=replacing,
            removed=sorted(before - contents.keys() - {SUCCESS}),
            marked_before=SUCCESS in before,
            marked_after=not is_single,
        )
        return lease, journal, files

    def _check_untouched(self, dataset: Dataset, lease: Lease, is_single: bool) -> None:
        objects = self._stores.objects
        now = list(filter(None, [objects.entry(dataset.path)])) if is_single else objects.entries(dataset.path)
        # What a stalled run delivered after it was undone goes now.
        strays = lease.ledger.corrections()[0] & {each.url for each in now}
        objects.delete(lease.ledger.folder, [each[len(lease.ledger.folder) + 1 :] for each in strays])
        then = self._stores.under(dataset.path, may_be_file=is_single).values()
        tags = [
            {each.url: each.version.get("e_tag") for each in side if each.url not in strays and not is_ledger(each.url)}
            for side in (then, now)
        ]
        if tags[0] != tags[1]:
            raise RefusalError(f"another program changed {dataset.path} during this run", "Run it again.")

    def publish(self, then: Callable[[], object] | None = None) -> None:
        self.upload()
        if not self._begun:
            return super().publish(then)
        home = self._begun[0]

        def commit() -> None:
            for lease in self._begun if then else self._begun[1:]:
                lease.confirm()
            if then:
                then()
            self._outcome = None
            try:
                home.commit(self._id)
                self._outcome = True
            except StoreError:
                try:
                    self._outcome = Ledger(self._stores.objects, home.ledger.url).decide(self._id)
                except StoreError:
                    raise self._unknown() from None
                if not self._outcome:
                    raise

        self._decided_by = home.ledger.url
        try:
            super().publish(commit)
        except OSError:
            if not self._outcome:
                raise
        return None

    def _unknown(self) -> StoreError:
        return StoreError(
            f"the connection to {self._begun[0].ledger.folder} was lost at the moment of commit",
            hint="Either all of the outputs are published or none is. Read one with Levada before you append again.",
        )
