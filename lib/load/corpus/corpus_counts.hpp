#pragma once

#include <map>

#include "base/json.hpp"
#include "load/corpus/corpus_files.hpp"
#include "load/corpus/survey.hpp"

namespace mechgraph {

/// What was skipped or mended in a corpus.
class CorpusCounts {
 public:
  void add(const DocumentRecord& record, const std::vector<Path>& files);
  void add(const CorpusFiles& listed);

  /// Such as "empty or null texts: 3; ...", with an example of each kind. Empty if there was nothing.
  std::string describe() const;
  /// For `inputs.corpus` of summary.json.
  std::map<std::string, Index> by_key() const;

 private:
  enum class Kind {
    empty_text,
    binary_file,
    file_of_numbers,
    description,
    result,
    repeat,
    padding,
    mended_text,
    bad_chat,
    unread_field
  };
  struct Count {
    Index number = 0;
    Path first_file;
  };

  void add(Kind kind, Index number, const Path& file);

  std::map<Kind, Count> counts_;
  DialogueFields unread_fields_;
};

}  // namespace mechgraph
