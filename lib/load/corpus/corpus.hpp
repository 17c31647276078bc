#pragma once

#include "load/corpus/corpus_counts.hpp"
#include "load/corpus/corpus_model.hpp"
#include "load/corpus/sampled_text.hpp"
#include "load/text/synthetic.hpp"

namespace mechgraph {

class Hasher;
class SourceCensus;

/// Where a document of the corpus came from.
struct DocumentSource {
  Index tokens;
  /// The document's number within its file, from 0. Empty documents count too.
  Index number;
  /// A value for each of `Corpus::label_fields`, which may be empty.
  std::vector<std::string> labels;
};

/// Text, cut at document boundaries into shards that do not depend on the number of ranks. Any rank can read any shard.
class Corpus {
 public:
  /// Collective. The ranks read the files through once, so that bad text is refused before the model runs. With
  /// max_tokens they stop where no tokenisation could need more, or in a data set of the hub where it has enough.
  /// In a dry run it downloads nothing, and holds only the text that `model.hub.large_files` lets it read.
  Corpus(const Communicator& comm, const CorpusSettings& settings, const CorpusModel& model);

  /// A synthetic corpus has more shards than `max_tokens` needs.
  Index shard_count() const;
  /// A shard's documents. A packed corpus is fast only when its shards are read in rising order.
  Ragged<TokenId> read_shard(Index shard) const;
  /// Where a shard's documents came from: an entry for each, before markers or their length have parted them.
  std::vector<DocumentSource> read_sources(Index shard) const;
  /// The first field is the file's name, or a synthetic document's register.
  const std::vector<std::string>& label_fields() const { return label_fields_; }
  /// A hash of the numbers and labels that `read_sources` gives.
  const std::string& sources_fingerprint() const { return sources_fingerprint_; }
  /// The corpus's first documents, cut to `tokens` tokens in all.
  Ragged<TokenId> sample(Index tokens) const;

  /// Null unless the model writes this corpus itself. It must then be given its documents before any is read.
  const SampledText* sampled() const { return sampled_.get(); }
  void take_sampled(Ragged<TokenId> documents) const { sampled_->documents = std::move(documents); }

  /// The settings' paths, with the commit of each data set of the hub.
  const std::vector<Path>& pinned_paths() const { return pinned_paths_; }
  /// Empty for a synthetic or sampled corpus.
  const std::vector<Path>& files() const { return files_; }
  bool is_packed() const { return is_packed_; }
  /// The first shard with a document of token ids. Unset if all documents are text.
  std::optional<Index> first_shard_of_ids() const { return first_shard_of_ids_; }
  const Markers& markers() const { return tokenize_.options().markers; }
  /// The tokens that the settings mask, and a BOS that starts documents.
  std::set<TokenId> masked_tokens() const;
  /// Only the root's counts are complete.
  const CorpusCounts& counts() const { return counts_; }
  std::optional<Index> max_tokens() const { return max_tokens_; }
  /// A generous estimate, made without tokenising.
  Index estimated_tokens() const;
  /// An estimate to within a few percent, made by tokenising a few shards.
  Index expected_tokens() const;
  /// Whether a dry run has left some of the text unread that the job would check.
  bool is_skimmed() const { return unread_bytes_ > 0; }
  /// A hash of the documents' text, whatever files they are in, and of how their special tokens are treated.
  const std::string& fingerprint() const { return fingerprint_; }

 private:
  void read_files(const Communicator& comm, const CorpusSettings& settings, const CorpusModel& model);
  void name_sources(const Communicator& comm, const CorpusSettings& settings, SourceCensus& census);
  void add_document(const DocumentRecord& document, Index number, Hasher& hasher);
  /// The visitor also gets the document's number, and its first label.
  void visit_shard(Index shard,
                   const std::function<void(const CorpusDocument&, Index, const std::string&)>& visit) const;
  void report(const CorpusSettings& settings) const;

  DocumentTokenizer tokenize_;
  std::set<TokenId> masked_;
  std::optional<SyntheticText> synthetic_;
  std::shared_ptr<SampledText> sampled_;
  std::vector<Path> pinned_paths_;
  std::vector<Path> files_;
  std::vector<std::string> file_names_;
  std::vector<std::string> label_fields_;
  Ragged<Extent> shards_;
  /// For each extent of `shards_`, the number of its first document.
  std::vector<Index> first_numbers_;
  /// A hash of each shard's text, to notice a file that is edited during the job.
  std::vector<std::size_t> shard_hashes_;
  mutable LastFile last_file_;
  bool is_packed_ = false;
  bool has_fields_ = false;
  std::optional<Index> first_shard_of_ids_;
  CorpusCounts counts_;
  std::optional<Index> max_tokens_;
  Index text_bytes_ = 0;
  /// An estimate of the text that a dry run has not read.
  Index unread_bytes_ = 0;
  bool has_true_tokens_;
  Index bytes_in_last_shard_ = 0;
  std::string fingerprint_, sources_fingerprint_;
};

}  // namespace mechgraph
