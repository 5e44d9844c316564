"""What reports, traces and recordings say of sessions, partitions and buffers."""

import json

from support import BUILD
from support.runs import TestInFolder, emurun

MISTAKES = BUILD / "tests/newer_mistakes"


class NewerMistakes(TestInFolder):
    def said(self, *arguments: str, options: tuple[str, ...] = (), status: int = 1) -> str:
        words = ["--compute", "ignore", *options, MISTAKES, *arguments]
        return emurun(2, *words, folder=self.folder, status=status).stderr

    def assert_each_says(self, family: str, patterns: dict[str, list[str]]) -> None:
        for name, expected in patterns.items():
            with self.subTest(name):
                said = self.said(family, name)
                for pattern in expected:
                    self.assertRegex(said, pattern)

    def test_mistakes_with_sessions_are_named(self) -> None:
        patterns = {
            "unknown-set": ['MPI_Group_from_session_pset: there is no process set "mpi://ALL"'],
            "closed": ["MPI_Session_get_num_psets: the session 0x[0-9a-f]{8} has been freed"],
            "late": ["calls MPI_Barrier after its last MPI_Session_finalize"],
            "finalize": ["MPI_Finalize: MPI_Init is not in force"],
            "absent": ["in MPI_Comm_create_from_group: rank 0", "rank 1 has not come"],
        }
        self.assert_each_says("session", patterns)

    def test_a_partitioned_message_that_never_leaves_is_explained(self) -> None:
        send, receive = "send of 4 bytes to rank 1, tag 7\n", "receive from rank 0, tag 7\n"
        unready = "Rank 0 has not called MPI_Pready for partition 2 and 1 more"
        patterns = {
            "unready": [send, receive, unready],
            "polling": ["polling in MPI_Parrived: rank 1", receive, unready],
            "unstarted-send": [receive, "Rank 0 has not started its partitioned send"],
            "unstarted-receive": [send, "waits for rank 1 to start a receive from MPI_Precv_init"],
            "plain-send": [receive, "needs an MPI_Psend_init on rank 0"],
            "sizes": ["rank 1: MPI_Wait: .* from rank 0 with tag 7 has 8 bytes, and its receive has 4"],
        }
        self.assert_each_says("partitions", patterns)
        in_pieces = self.said("partitions", "second-round", options=("--set", "calls.partitions=each"))
        for text in (send, "receive from rank 0, tag 7; 1 more unmatched", unready):
            self.assertIn(text, in_pieces)

    def test_a_flush_that_never_ends_names_its_message(self) -> None:
        self.assert_each_says("buffer", {"flush": ["in MPI_Buffer_flush: rank 0 1", "send of 1048576 bytes to"]})

    def test_a_trace_has_the_calls(self) -> None:
        for family, call in (("session", "MPI_Comm_create_from_group"), ("partitions", "MPI_Pready_range")):
            with self.subTest(family):
                self.said(family, "none", options=("--trace", "trace.json"), status=0)
                events = json.loads((self.folder / "trace.json").read_text())["traceEvents"]
                self.assertIn(call, {event.get("name") for event in events})

    def test_a_recording_refuses_them_by_name(self) -> None:
        for family, name, call in (
            ("session", "none", "MPI_Session_init"),
            ("partitions", "none", "MPI_P(send|recv)_init"),
            ("buffer", "flush", "MPI_Buffer_flush"),
            ("requests", "look", "MPI_Request_get_status_all"),
        ):
            with self.subTest(call):
                said = self.said(family, name, options=("--record", "recording"))
                self.assertRegex(said, f"calls {call}, and a trace cannot hold")
