import contextlib
import tempfile
import unittest


class InScratch(unittest.TestCase):
    """All of its tests run in one temporary folder."""

    @classmethod
    def setUpClass(cls):
        cls.enterClassContext(contextlib.chdir(cls.enterClassContext(tempfile.TemporaryDirectory())))
