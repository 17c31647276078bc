#include "effects/pipeline/summed_piece.hpp"

#include <cmath>

#include "base/memory.hpp"
#include "io/hash.hpp"
#include "job/save_points.hpp"
#include "job/storage/hdf5_writer.hpp"

namespace mechgraph {
namespace {

constexpr const char* sums_format = "mechgraph.sums";

/// A finished piece, or its checkpoint.
struct SumsFile {
  std::string name, fingerprint;

  /// Returns the number of jobs that are in the sums.
  Index read(const Path& folder, std::span<double> sums) const {
    const Hdf5Reader file(folder / name, sums_format);
    const auto places = file.read<Index>("places");
    const auto values = file.read<double>("values");
    const Index jobs = file.integer_attribute("jobs");
    if (file.text_attribute("fingerprint") != fingerprint || places.size() != values.size() || jobs < 0)
      file.refuse_as_damaged();
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (places[i] < 0 || places[i] >= std::ssize(sums)) file.refuse_as_damaged();
      sums[places[i]] = values[i];
    }
    return jobs;
  }

  /// Collective. Adds up the ranks' sums. Afterwards the root holds them, and the others hold zeros.
  void write(Output& out, Index jobs, std::vector<double>& sums) const {
    out.comm().sum_in_place(sums);
    if (!out.comm().is_root()) std::ranges::fill(sums, 0);
    out.comm().on_root([&] {
      std::vector<Index> places;
      std::vector<double> values;
      for (Index place = 0; place < std::ssize(sums); ++place) {
        if (sums[place] == 0) continue;
        if (!std::isfinite(sums[place]))
          bad_input("the model or a dictionary gave values that are NaN or infinite. Check their weights");
        places.push_back(place);
        values.push_back(sums[place]);
      }
      Hdf5Writer file(Communicator::self(), out.target(name, fingerprint), sums_format);
      file.set_attribute("fingerprint", fingerprint);
      file.set_attribute("jobs", jobs);
      file.write("places", places);
      file.write("values", values);
      file.commit();
    });
  }
};

/// Collective. Adds each rank's share of the jobs that the checkpoint lacks. The root's sums start from the checkpoint.
void add_jobs(Output& out, const std::string& name, const BatchJobs& work, const SumsFile& checkpoint,
              std::vector<double>& sums) {
  const Communicator& comm = out.comm();
  const Index count = std::ssize(work.batches) * work.jobs;
  Index done = out.has(checkpoint.name) ? comm.from_root([&] { return checkpoint.read(out.folder(), sums); }) : 0;
  if (done > 0) note(fmt::format("{}: resuming after step {} of {}", name, done, count));
  Progress progress(name, "steps", count, done);
  SavePoints save_points(comm.as_team(), {}, [&] { checkpoint.write(out, done, sums); });
  Index started = -1;
  BatchJobs::AddJob add;
  while (done < count) {
    comm.agree([&] {
      const Index mine = done + comm.rank();
      if (mine >= count) return;
      if (std::exchange(started, mine / work.jobs) != mine / work.jobs) {
        add = nullptr;  // so that two batches are never held at once
        add = work.start(started);
      }
      add(mine % work.jobs, sums);
    });
    done = std::min(done + comm.size(), count);
    progress.update(done);
    save_points.after_step();
  }
}

}  // namespace

void require_room_for_sums(Index size, const std::string& name, const Budget& host) {
  host.less(3 * size * Index{sizeof(double)}, "the sums of " + name);
}

std::vector<double> sum_over_batches(Output& out, const SummedPiece& piece, const BatchJobs& work) {
  const Communicator& comm = out.comm();
  comm.agree([&] { require_room_for_sums(piece.size, piece.name, host_budget(1)); });
  const SumsFile file{"pieces/" + piece.name + ".h5", piece.fingerprint + "-" + piece.name};
  // Another budget cuts the prompts elsewhere, and cannot go on from unfinished sums.
  const SumsFile checkpoint{"pieces/" + piece.name + "-checkpoint.h5",
                            file.fingerprint + "-" + sha256(Json{column(work.batches, &Range::end), work.jobs}.dump())};
  std::vector<double> sums(piece.size);
  const auto make = [&](const Target& /*target*/) {
    if (work.check) work.check();
    add_jobs(out, piece.name, work, checkpoint, sums);
    file.write(out, std::ssize(work.batches) * work.jobs, sums);
  };
  out.ensure({{.name = piece.name,
               .file = file.name,
               .fingerprint = file.fingerprint,
               .dependents = piece.dependents,
               .make = make,
               .checkpoints = {{checkpoint.name, checkpoint.fingerprint}}}});
  comm.on_root([&] { file.read(out.folder(), sums); });
  comm.broadcast(sums);
  return sums;
}

CostlyFiles costly_sums(std::string pattern, std::string fingerprint, std::vector<std::string> tables) {
  tables.emplace_back("pieces");
  return {std::move(pattern), std::move(fingerprint), "results of another model, task, dictionary, circuit or option",
          std::move(tables)};
}

}  // namespace mechgraph
