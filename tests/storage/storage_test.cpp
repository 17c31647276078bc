#include <unistd.h>

#include <array>

#include "job/storage/folder_lock.hpp"
#include "job/storage/hdf5_writer.hpp"
#include "support/ranks.hpp"

namespace mechgraph {
namespace {

using Storage = OnAllRanks;

TEST_F(Storage, RanksWriteOneFileThatAppearsAtCommit) {
  const auto rows_of = [](int rank) { return std::vector<float>(rank == 1 ? 0 : 600, rank + 0.5F); };
  Hdf5Writer writer(comm, shared / "a.h5", "test");
  writer.write("matrix", rows_of(comm.rank()), 2);
  writer.write("empty", std::vector<Index>());
  writer.write_offsets("offsets", {0, Index{1} << 32});
  writer.set_attribute("name", "größe");
  EXPECT_FALSE(std::filesystem::exists(shared / "a.h5"));
  writer.commit();

  std::vector<float> matrix;
  for (int rank = 0; rank < comm.size(); ++rank) std::ranges::copy(rows_of(rank), std::back_inserter(matrix));
  const Hdf5Reader reader(shared / "a.h5", "test", 100);
  EXPECT_EQ(reader.read<float>("matrix"), matrix);
  EXPECT_THAT(reader.shape("matrix"), ElementsAre(matrix.size() / 2, 2));
  EXPECT_EQ(reader.length("empty"), 0);
  EXPECT_EQ(reader.read<Index>("offsets").back(), Index{comm.size()} << 32);
  EXPECT_EQ(reader.text_attribute("name"), "größe");
  EXPECT_THAT(files_under(shared), ElementsAre("a.h5"));
  EXPECT_THAT(refusal([&] { reader.length("absent"); }), HasSubstr("absent is missing"));
  EXPECT_THAT(refusal([&] { Hdf5Reader(shared / "a.h5", "other"); }), HasSubstr("its format is \"test\""));
}

TEST_F(Storage, RefusesNewerAndTruncatedFiles) {
  const Path newer = fixture("imported-faults/newer.h5");
  EXPECT_THAT(refusal([&] { Hdf5Reader(newer, "mechgraph.activations"); }), HasSubstr("version 1000"));
  const Path cut = own.write("cut.h5", read_file(newer).substr(0, 2000));
  EXPECT_THAT(refusal([&] { Hdf5Reader(cut, "mechgraph.activations"); }), HasSubstr("cut.h5: cannot read"));
}

TEST_F(Storage, ASecondWriterIsRefused) {
  {
    const FolderLock lock(own.path());
    EXPECT_THAT(refusal([&] { FolderLock{own.path()}; }), HasSubstr("another job"));
  }
  EXPECT_THAT(files_under(own.path()), IsEmpty());
}

TEST_F(Storage, StaleLocksAreTakenOver) {
  const Path lock = own.write(".lock", "host elsewhere process 1 job 7 attempt 0\n");
  EXPECT_THAT(refusal([&] { FolderLock{own.path()}; }), HasSubstr("host elsewhere"));
  std::filesystem::last_write_time(lock, std::filesystem::last_write_time(lock) - std::chrono::minutes(6));
  EXPECT_NO_THROW(FolderLock{own.path()});

  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  own.write(".lock", fmt::format("host {} process 2000000000 job none attempt 0\n", host.data()));
  EXPECT_NO_THROW(FolderLock{own.path()});

  own.write(".lock", "host elsewhere process 1 job 7 attempt 0\n");
  ::setenv("SLURM_JOB_ID", "7", 1);
  ::setenv("SLURM_RESTART_COUNT", "1", 1);
  EXPECT_NO_THROW(FolderLock{own.path()});
  ::unsetenv("SLURM_JOB_ID");
  ::unsetenv("SLURM_RESTART_COUNT");
}

}  // namespace
}  // namespace mechgraph
