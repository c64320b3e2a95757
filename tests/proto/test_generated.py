from generate_proto import PROTO, generated


def _code(content):
    """Without the lines that name the generator's own version."""
    return content[content.index(b"DESCRIPTOR" if b"DESCRIPTOR" in content else b"\nclass ") :].replace(b"\r\n", b"\n")


def test_the_generated_code_is_current():
    modules = {name: content for name, content in generated().items() if name.endswith(".py")}
    assert modules
    for name, content in modules.items():
        assert _code((PROTO / "omnimotion_proto" / "v1" / name).read_bytes()) == _code(content)
