import pytest

from localmem.memory.embedder import load_embedder
from tests.memory.processes import run


def test_the_record_needs_nothing_heavy():
    result = run("""
        import localmem.cli.agents, localmem.cli.memory
        with Memory.open("sam", create=True) as memory:
            memory.claim()
            memory.search("nothing is stored yet")
            memory.record.add_message("user", "hello")
        print(sorted({"lancedb", "torch", "numpy", "huggingface_hub"} & set(sys.modules)))
    """)
    assert result.stdout == "[]\n"


@pytest.mark.parametrize("ending", ["memory.close()", "time.sleep(0.3)"])
def test_an_early_exit_is_clean_and_does_not_wait_for_the_embedder(ending):
    result = run(f"""
        import atexit, time
        atexit.register(lambda: print("sentence_transformers" in sys.modules))
        memory = Memory.open("sam", create=True)
        memory.warm_up()
        {ending}
    """)
    assert (result.returncode, result.stdout, result.stderr) == (0, "False\n", "")


def test_it_loads_in_the_background_silently_and_attempts_no_connection():
    load_embedder()  # pulls it
    result = run("""
        import threading
        network = {"socket.connect", "socket.getaddrinfo", "socket.sendto"}
        sys.addaudithook(lambda event, _: event in network and print(event))
        with Memory.open("sam", create=True) as memory:
            memory.record.add_note("I live in Lisbon")
            memory.warm_up()
            next(thread for thread in threading.enumerate() if "warm-up" in thread.name).join()
            print("lancedb" in sys.modules, len(sys.modules["localmem.memory.embedder"]._loaded))
            print(memory.search("city")[0].text)
    """)
    assert (result.returncode, result.stdout, result.stderr) == (0, "True 1\nI live in Lisbon\n", "")
