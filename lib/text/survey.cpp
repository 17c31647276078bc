#include "text/survey.hpp"

#include "base/hash.hpp"
#include "base/progress.hpp"

namespace mechgraph {
namespace {

using Kind = DocumentRecord::Kind;

std::string_view content_of(const Document& document) {
  if (document.ids.empty()) return document.text;
  return {reinterpret_cast<const char*>(document.ids.data()), document.ids.size() * sizeof(TokenId)};
}

bool is_divisible(const Path& file, const DocumentOptions& options) try {
  return DocumentFile(file, options).is_divisible();
} catch (const InputError&) {
  return false;  // it is refused when its turn comes
}

/// Runs of small files, and pieces of large ones. A file's last piece is open-ended.
Ragged<Extent> cut_into_blocks(const std::vector<Path>& files, const DocumentOptions& options, Index block_bytes) {
  Ragged<Extent> blocks;
  Index filled = 0;
  for (Index file = 0; file < std::ssize(files); ++file) {
    std::error_code left_to_the_reader;
    const Index size =
        std::max<Index>(static_cast<Index>(std::filesystem::file_size(files[file], left_to_the_reader)), 1);
    const Index step = size > block_bytes && is_divisible(files[file], options) ? block_bytes : size;
    for (Index begin = 0; begin < size; begin += step) {
      blocks.values.push_back({file, {begin, begin + step < size ? begin + step : whole_file.end}});
      filled += std::min(step, size - begin);
      if (filled < block_bytes) continue;
      blocks.end_row();
      filled = 0;
    }
  }
  if (filled > 0) blocks.end_row();
  return blocks;
}

class BlockReader {
 public:
  BlockReader(std::span<const Extent> block, const std::vector<Path>& files, const DocumentOptions& options)
      : rest_(block), files_(&files), options_(&options) {}

  /// None at the end of the block.
  std::vector<DocumentRecord> read(const SurveyLimits& limits) {
    std::vector<DocumentRecord> records;
    try {
      for (Index bytes = 0;
           !rest_.empty() && bytes < limits.ahead_bytes && std::ssize(records) < limits.ahead_records;) {
        if (const std::optional<DocumentRecord> record = step()) bytes += records.emplace_back(*record).bytes;
      }
    } catch (const InputError&) {
      records.push_back({Kind::unreadable, rest_.front()});
      rest_ = {};
    }
    return records;
  }

 private:
  std::optional<DocumentRecord> step() {
    const Extent extent = rest_.front();
    if (!file_) {
      file_ = std::make_unique<DocumentFile>((*files_)[extent.file], *options_);
      file_->seek(extent.bytes.begin);
    }
    const Index begin = file_->position();
    const std::optional<Document> document = file_->next(extent.bytes.end);
    if (!document) {
      rest_ = rest_.subspan(1);
      if (std::exchange(file_, nullptr)->is_binary()) return DocumentRecord{Kind::binary_file, extent};
      return std::nullopt;
    }
    if (document->is_empty()) return DocumentRecord{Kind::empty, extent};
    const std::string_view content = content_of(*document);
    DocumentRecord record{Kind::document,
                          {extent.file, {begin, file_->position()}},
                          file_->is_compressed(),
                          std::ssize(content),
                          {},
                          quick_hash(*document)};
    sha256(content).copy(record.digest.data(), record.digest.size());
    return record;
  }

  std::span<const Extent> rest_;
  const std::vector<Path>* files_;
  const DocumentOptions* options_;
  std::unique_ptr<DocumentFile> file_;
};

/// Only a reading from the start can give the line's number.
void refuse(const Path& path, const DocumentOptions& options) {
  DocumentFile file(path, options);
  while (file.next()) {
  }
  bad_input("{} was changed while this job was reading it", path.string());
}

}  // namespace

std::size_t quick_hash(const Document& document) {
  return std::hash<std::string_view>()(content_of(document));
}

void survey_documents(const Communicator& comm, const std::vector<Path>& files, const DocumentOptions& options,
                      const std::function<bool(const DocumentRecord&)>& visit, const SurveyLimits& limits) {
  Ragged<Extent> blocks;
  if (comm.is_root()) blocks = cut_into_blocks(files, options, limits.block_bytes);
  comm.broadcast(blocks.offsets);
  comm.broadcast(blocks.values);
  const auto check_and_visit = [&](const DocumentRecord& record) {
    if (record.kind == Kind::unreadable) comm.on_root([&] { refuse(files[record.extent.file], options); });
    return visit(record);
  };
  Progress progress("checking the corpus", "blocks", blocks.rows());
  for (Index first = 0; first < blocks.rows(); first += comm.size()) {
    const Index block = first + comm.rank();
    BlockReader reader(block < blocks.rows() ? blocks[block] : std::span<const Extent>(), files, options);
    std::vector<DocumentRecord> mine = reader.read(limits);
    for (int rank = 0; rank < comm.size();) {
      std::vector<DocumentRecord> records;
      if (rank == comm.rank()) records = mine.empty() ? reader.read(limits) : std::exchange(mine, {});
      comm.broadcast(records, rank);
      if (!std::ranges::all_of(records, check_and_visit)) return;
      if (records.empty()) ++rank;
    }
    progress.update(std::min(first + comm.size(), blocks.rows()));
  }
}

}  // namespace mechgraph
