#pragma once

#include <set>
#include <string>
#include <vector>

#include "corpus/survey.hpp"
#include "io/hash.hpp"

namespace mechgraph {

inline constexpr Index max_label_values = 100'000;

/// What the check of a corpus learns of where its documents come from.
class SourceCensus {
 public:
  explicit SourceCensus(std::vector<std::string> fields) : fields_(std::move(fields)), values_(fields_.size()) {}

  /// Takes every record in order, and returns its number within its file.
  Index add(const DocumentRecord& record);

  /// Refuses a field that no document has, or that has too many values.
  void check() const;

  /// Of the documents' files, numbers and labels. Call it once.
  std::string fingerprint(const std::vector<std::string>& file_names);

 private:
  std::vector<std::string> fields_;
  /// By field, the hashes of its values.
  std::vector<std::set<std::uint32_t>> values_;
  Index file_ = -1;
  Index number_ = 0;
  Hasher hasher_;
};

/// Without the folders that all of them share.
std::vector<std::string> short_file_names(const std::vector<Path>& files);

}  // namespace mechgraph
