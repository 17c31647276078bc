#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/writing.hpp"
#include "job/storage/hdf5_reader.hpp"
#include "load/corpus/corpus.hpp"

namespace mechgraph {

inline constexpr const char* sources_format = "mechgraph.sources";

/// A value that documents have in a field, such as source=de.
struct Label {
  std::int32_t field;
  std::string value;
  /// The share of the corpus's tokens that have this label.
  double share = 0;
};

/// A label's id is its place in `labels`.
struct LabelTable {
  /// The first field is the file's name, or a synthetic document's register.
  std::vector<std::string> fields;
  std::vector<Label> labels;

  /// Such as source=de. Printable.
  std::string text(Index label) const;
  /// The id of the label FIELD=VALUE, or of a VALUE that only one field has. Letter case counts only where two labels
  /// differ in nothing else. Refuses any other text, and lists the labels.
  Index find(std::string_view wanted) const;
};

/// Chooses documents by their labels. Of several labels in one field a document needs one. Without any, all match.
class LabelQuery {
 public:
  /// `labels` are as `LabelTable::find` takes them.
  LabelQuery(const LabelTable& table, const std::vector<std::string>& labels);

  bool is_empty() const { return wanted_.empty(); }
  /// `labels` are a document's, by field.
  bool matches(std::span<const std::int32_t> labels) const;
  /// Such as "source=de or source=fr, year=2021". Printable.
  std::string text() const;

 private:
  /// By field and by id, each label's text.
  std::map<Index, std::map<Index, std::string>> wanted_;
};

/// Consecutive documents of a corpus, as its files had them.
struct Sources {
  /// Where each document starts in the whole corpus, and where the last ends.
  std::vector<Index> positions{0};
  /// Each document's number within its file, from 0.
  std::vector<Index> numbers;
  /// [documents, fields]: a label's id, or -1.
  std::vector<std::int32_t> labels;
};

/// The sources of all documents of a corpus, with their labels.
struct TracedSources {
  /// Collective. Tokenises the corpus again, as far as its first `tokens`. The result is on the root.
  TracedSources(const Communicator& comm, const Corpus& corpus, Index tokens);

  /// Call it on the root. `activations` is the fingerprint of the activations that the file describes.
  void write(const Target& target, const std::string& fingerprint, const std::string& activations) const;

  LabelTable table;
  Sources sources;
};

/// A finished sources.h5. It holds few documents at a time, and is fastest at rising positions. Needs no MPI.
class SourceFile {
 public:
  struct Entry {
    Range positions;
    Index number;
    /// By field: a label's id, or -1. Valid until the next call.
    std::span<const std::int32_t> labels;
  };

  explicit SourceFile(const Path& path);
  /// None if there is no such file.
  static std::optional<SourceFile> open(const Path& path);

  std::string fingerprint() const { return file_.text_attribute("fingerprint").value_or(""); }
  std::string activations() const { return file_.text_attribute("activations").value_or(""); }
  const LabelTable& table() const { return table_; }

  /// The document that holds a position.
  Entry at(Index position);
  /// Refuses a file whose documents do not add up to `tokens`.
  Sources read_all(Index tokens) const;

 private:
  Sources read(Range documents) const;
  void load(Index position);

  Hdf5Reader file_;
  LabelTable table_;
  Sources held_;
  Index last_ = 0;
};

}  // namespace mechgraph
