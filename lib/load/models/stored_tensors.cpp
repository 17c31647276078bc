#include "load/models/stored_tensors.hpp"

#include "base/error.hpp"
#include "load/models/tensor_files.hpp"

namespace mechgraph {
namespace {

class WeightFiles {
 public:
  /// A tensor's file, and its name there.
  using Place = std::pair<const TensorFile*, std::string>;

  WeightFiles(const std::vector<Path>& files, std::string prefix)
      : files_(files.begin(), files.end()), prefix_(std::move(prefix)) {}

  std::optional<Place> find(const std::string& name) const {
    for (const TensorFile& file : files_) {
      for (const std::string& full : {prefix_ + name, name, fmt::format("language_model.{}{}", prefix_, name),
                                      "language_model." + name, "model.language_model." + name}) {
        if (file.has(full)) return Place{&file, full};
      }
    }
    return std::nullopt;
  }

  Place place_of(const std::string& name) const {
    std::optional<Place> found = find(name);
    if (!found)
      bad_input("the weights in {} have no tensor named {}", files_.front().path().parent_path().string(), name);
    return *std::move(found);
  }

 private:
  std::vector<TensorFile> files_;
  std::string prefix_;
};

}  // namespace

StoredTensors stored_tensors(const std::vector<Path>& files, const std::string& prefix) {
  const auto all = std::make_shared<const WeightFiles>(files, prefix);
  return {[all](const std::string& name) { return all->find(name).has_value(); },
          [all](const std::string& name, const Shape& shape) {
            const auto [file, full] = all->place_of(name);
            return file->load(full, shape);
          },
          [all](const std::string& name, const Shape& shape, const std::vector<Index>& rows) {
            const auto [file, full] = all->place_of(name);
            return file->load_rows(full, shape, rows);
          }};
}

}  // namespace mechgraph
