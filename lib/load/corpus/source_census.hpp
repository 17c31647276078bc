#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "io/hash.hpp"
#include "load/corpus/survey.hpp"

namespace mechgraph {

inline constexpr Index max_label_values = 100'000;

/// What the check of a corpus learns of where its documents come from.
class SourceCensus {
 public:
  explicit SourceCensus(std::vector<std::string> fields) : fields_(std::move(fields)), labels_(fields_.size()) {}

  /// Takes every record in order, and returns its number within its file.
  Index add(const DocumentRecord& record);

  /// Refuses a field that no document has, or that has too many values.
  void check() const;
  /// Warns of each field that has values which differ only in letter case, and reads one such pair for that.
  void warn_of_letter_case(const std::vector<Path>& files, const DocumentOptions& options) const;

  /// A hash of the documents' files, numbers and labels. Call it only once.
  std::string fingerprint(const std::vector<std::string>& file_names);

 private:
  /// What is known of one field's values, by their hashes.
  struct LabelValues {
    std::set<std::uint32_t> hashes;
    /// The first document with each value, without regard to letter case.
    std::map<std::uint32_t, Extent> first_places;
    /// Two documents whose values differ only in letter case, or none.
    std::vector<Extent> case_variants;
  };

  std::vector<std::string> fields_;
  std::vector<LabelValues> labels_;
  Index file_ = -1;
  Index number_ = 0;
  Hasher hasher_;
};

/// The files' paths without the folders that all of them share.
std::vector<std::string> short_file_names(const std::vector<Path>& files);

}  // namespace mechgraph
