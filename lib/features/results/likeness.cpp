#include "features/results/likeness.hpp"

#include <array>

#include "base/ragged.hpp"
#include "job/storage/hdf5_reader.hpp"
#include "job/storage/hdf5_writer.hpp"
#include "similarity/neighbors.hpp"

namespace mechgraph {
namespace {

constexpr std::array likeness_figures{std::pair{"role_similarity", &Likeness::role_similarity},
                                      std::pair{"correlation", &Likeness::correlation},
                                      std::pair{"decoder_cosine", &Likeness::decoder_cosine}};

}  // namespace

void write_likeness(const Target& target, const std::map<std::string, std::vector<Likeness>>& all,
                    const std::string& fingerprint) {
  Hdf5Writer file(Communicator::self(), target, neighbors_format);
  for (const auto& [kernel, pairs] : all) {
    for (const auto& [name, figure] : likeness_figures)
      file.write(kernel + "." + name, column(pairs, figure), neighbor_count);
  }
  file.set_attribute("fingerprint", fingerprint);
  file.commit();
}

std::vector<Likeness> read_likeness(const Path& path, const std::string& kernel, Range rows) {
  std::vector<Likeness> pairs(rows.size() * neighbor_count);
  if (!std::filesystem::exists(path)) return pairs;
  const Hdf5Reader file(path, neighbors_format);
  for (const auto& [name, figure] : likeness_figures) {
    const auto values = file.read<float>(kernel + "." + name, rows);
    if (values.size() != pairs.size()) file.refuse_as_damaged();
    for (std::size_t i = 0; i < pairs.size(); ++i) pairs[i].*figure = values[i];
  }
  return pairs;
}

}  // namespace mechgraph
