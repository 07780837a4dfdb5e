#include "runtime/events/manifest.h"

// Names, keywords, levels and fields are those of src/coreclr/vm/ClrEtwAll.man in dotnet/runtime, from 2.1 to
// 10. Where the runtime's code tests for more than the manifest says, the row has what the code tests.

namespace clrprobe {
namespace {

// clang-format off
constexpr ManifestRow public_rows[] = {
    {"AllocationSampled", 0x80000000000, 4,
     "AllocationKind:u32 ClrInstanceID:u16 TypeID:id TypeName:text Address:id ObjectSize:u64 "
     "SampledByteOffset:u64"},
    {"AppDomainAssemblyResolveHandlerInvoked", 0x4, 4,
     "ClrInstanceID:u16 AssemblyName:text HandlerName:text ResultAssemblyName:text ResultAssemblyPath:text"},
    {"AppDomainLoad", 0x8, 4,
     "AppDomainID:id AppDomainFlags:flags AppDomainName:text AppDomainIndex:u32 ClrInstanceID:u16"},
    {"AppDomainMemAllocated", 0x800, 4, "AppDomainID:id Allocated:u64 ClrInstanceID:u16"},
    {"AppDomainMemSurvived", 0x800, 4, "AppDomainID:id Survived:u64 ProcessSurvived:u64 ClrInstanceID:u16"},
    {"AppDomainUnload", 0x8, 4,
     "AppDomainID:id AppDomainFlags:flags AppDomainName:text AppDomainIndex:u32 ClrInstanceID:u16"},
    {"AssemblyLoad", 0x8, 4,
     "AssemblyID:id AppDomainID:id BindingID:id AssemblyFlags:flags FullyQualifiedAssemblyName:text "
     "ClrInstanceID:u16"},
    {"AssemblyLoadContextResolvingHandlerInvoked", 0x4, 4,
     "ClrInstanceID:u16 AssemblyName:text HandlerName:text AssemblyLoadContext:text ResultAssemblyName:text "
     "ResultAssemblyPath:text"},
    {"AssemblyLoadFromResolveHandlerInvoked", 0x4, 4,
     "ClrInstanceID:u16 AssemblyName:text IsTrackedLoad:bool RequestingAssemblyPath:text "
     "ComputedRequestedAssemblyPath:text"},
    {"AssemblyLoadStart", 0x4, 4,
     "ClrInstanceID:u16 AssemblyName:text AssemblyPath:text RequestingAssembly:text "
     "AssemblyLoadContext:text RequestingAssemblyLoadContext:text"},
    {"AssemblyLoadStop", 0x4, 4,
     "ClrInstanceID:u16 AssemblyName:text AssemblyPath:text RequestingAssembly:text "
     "AssemblyLoadContext:text RequestingAssemblyLoadContext:text Success:bool ResultAssemblyName:text "
     "ResultAssemblyPath:text Cached:bool"},
    {"AssemblyUnload", 0x8, 4,
     "AssemblyID:id AppDomainID:id BindingID:id AssemblyFlags:flags FullyQualifiedAssemblyName:text "
     "ClrInstanceID:u16"},
    {"BulkType", 0x80000, 4, "Count:u32 ClrInstanceID:u16"},
    {"ContentionLockCreated", 0x4000, 4, "LockID:id AssociatedObjectID:id ClrInstanceID:u16"},
    {"ContentionStart", 0x4000, 4,
     "ContentionFlags:u8 ClrInstanceID:u16 V2 LockID:id AssociatedObjectID:id LockOwnerThreadID:u64"},
    {"ContentionStop", 0x4000, 4, "ContentionFlags:u8 ClrInstanceID:u16 V1 DurationNs:double"},
    {"DebugExceptionProcessingEnd", 0x100000000, 4, ""},
    {"DebugExceptionProcessingStart", 0x100000000, 4, ""},
    {"DebugIPCEventEnd", 0x100000000, 4, ""},
    {"DebugIPCEventStart", 0x100000000, 4, ""},
    {"DecreaseMemoryPressure", 0x1, 5, "BytesFreed:u64 ClrInstanceID:u16"},
    {"DestroyGCHandle", 0x2, 4, "HandleID:id ClrInstanceID:u16"},
    {"DomainModuleLoad", 0x8, 4,
     "ModuleID:id AssemblyID:id AppDomainID:id ModuleFlags:flags Reserved1:u32 ModuleILPath:text "
     "ModuleNativePath:text ClrInstanceID:u16"},
    {"EventSource", 0x800000000, 4, "EventID:i32 EventName:text EventSourceName:text Payload:text"},
    {"ExceptionCatchStart", 0x8000, 4, "EntryEIP:id MethodID:id MethodName:text ClrInstanceID:u16"},
    {"ExceptionCatchStop", 0x8000, 4, ""},
    {"ExceptionFilterStart", 0x8000, 4, "EntryEIP:id MethodID:id MethodName:text ClrInstanceID:u16"},
    {"ExceptionFilterStop", 0x8000, 4, ""},
    {"ExceptionFinallyStart", 0x8000, 4, "EntryEIP:id MethodID:id MethodName:text ClrInstanceID:u16"},
    {"ExceptionFinallyStop", 0x8000, 4, ""},
    {"ExceptionThrown", 0x8000, 2,
     "ExceptionType:text ExceptionMessage:text ExceptionEIP:id ExceptionHRESULT:flags ExceptionFlags:u16 "
     "ClrInstanceID:u16"},
    {"ExceptionThrownStop", 0x8000, 4, ""},
    {"ExecutionCheckpoint", 0x20000000, 4, "ClrInstanceID:u16 Name:text Timestamp:u64"},
    {"FinalizeObject", 0x1, 5, "TypeID:id ObjectID:id ClrInstanceID:u16"},
    {"GCAllocationTick", 0x1, 5,
     "AllocationAmount:u32 AllocationKind:u32 V1 ClrInstanceID:u16 V2 AllocationAmount64:u64 TypeID:id "
     "TypeName:text HeapIndex:u32 V3 Address:id V4 ObjectSize:u64"},
    {"GCBulkEdge", 0x100000, 4, "Index:u32 Count:u32 ClrInstanceID:u16"},
    {"GCBulkMovedObjectRanges", 0x400000, 4, "Index:u32 Count:u32 ClrInstanceID:u16"},
    {"GCBulkNode", 0x100000, 4, "Index:u32 Count:u32 ClrInstanceID:u16"},
    {"GCBulkRCW", 0x100000, 4, "Count:u32 ClrInstanceID:u16"},
    {"GCBulkRootCCW", 0x100000, 4, "Count:u32 ClrInstanceID:u16"},
    {"GCBulkRootConditionalWeakTableElementEdge", 0x100000, 4, "Index:u32 Count:u32 ClrInstanceID:u16"},
    {"GCBulkRootEdge", 0x100000, 4, "Index:u32 Count:u32 ClrInstanceID:u16"},
    {"GCBulkRootStaticVar", 0x100000, 4, "Count:u32 AppDomainID:id ClrInstanceID:u16"},
    {"GCBulkSurvivingObjectRanges", 0x400000, 4, "Index:u32 Count:u32 ClrInstanceID:u16"},
    {"GCCreateConcurrentThread", 0x10001, 4, "ClrInstanceID:u16"},
    {"GCCreateSegment", 0x1, 4, "Address:id Size:u64 Type:u32 ClrInstanceID:u16"},
    {"GCDynamicEvent", 0x1, 4, "Name:text DataSize:u32"},
    {"GCEnd", 0x1, 4, "Count:u32 Depth:u32 ClrInstanceID:u16"},
    {"GCFinalizersBegin", 0x1, 4, "ClrInstanceID:u16"},
    {"GCFinalizersEnd", 0x1, 4, "Count:u32 ClrInstanceID:u16"},
    {"GCFitBucketInfo", 0x1, 5, "ClrInstanceID:u16 BucketKind:u16 TotalSize:u64 Count:u16"},
    {"GCFreeSegment", 0x1, 4, "Address:id ClrInstanceID:u16"},
    {"GCGenerationRange", 0x400000, 4,
     "Generation:u8 RangeStart:id RangeUsedLength:u64 RangeReservedLength:u64 ClrInstanceID:u16"},
    {"GCGlobalHeapHistory", 0x1, 4,
     "FinalYoungestDesired:u64 NumHeaps:i32 CondemnedGeneration:u32 Gen0ReductionCount:u32 Reason:u32 "
     "GlobalMechanisms:flags ClrInstanceID:u16 V2 PauseMode:u32 MemoryPressure:u32 V3 CondemnReasons0:flags "
     "CondemnReasons1:flags V4 Count:u32"},
    {"GCHeapStats", 0x1, 4,
     "GenerationSize0:u64 TotalPromotedSize0:u64 GenerationSize1:u64 TotalPromotedSize1:u64 "
     "GenerationSize2:u64 TotalPromotedSize2:u64 GenerationSize3:u64 TotalPromotedSize3:u64 "
     "FinalizationPromotedSize:u64 FinalizationPromotedCount:u64 PinnedObjectCount:u32 SinkBlockCount:u32 "
     "GCHandleCount:u32 V1 ClrInstanceID:u16 V2 GenerationSize4:u64 TotalPromotedSize4:u64"},
    {"GCJoin", 0x1, 5, "Heap:u32 JoinTime:u32 JoinType:u32 ClrInstanceID:u16 JoinID:u32"},
    {"GCLOHCompact", 0x1, 4, "ClrInstanceID:u16 Count:u16"},
    {"GCMarkWithType", 0x1, 4, "HeapNum:u32 ClrInstanceID:u16 Type:u32 Bytes:u64"},
    {"GCPerHeapHistory", 0x1, 4,
     "ClrInstanceID:u16 FreeListAllocated:id FreeListRejected:id EndOfSegAllocated:id CondemnedAllocated:id "
     "PinnedAllocated:id PinnedAllocatedAdvance:id RunningFreeListEfficiency:u32 CondemnReasons0:flags "
     "CondemnReasons1:flags CompactMechanisms:flags ExpandMechanisms:flags HeapIndex:u32 ExtraGen0Commit:id "
     "Count:u32"},
    {"GCRestartEEBegin", 0x1, 4, "ClrInstanceID:u16"},
    {"GCRestartEEEnd", 0x1, 4, "ClrInstanceID:u16"},
    {"GCSampledObjectAllocationHigh", 0x200000, 4,
     "Address:id TypeID:id ObjectCountForTypeSample:u32 TotalSizeForTypeSample:u64 ClrInstanceID:u16"},
    {"GCSampledObjectAllocationLow", 0x2000000, 4,
     "Address:id TypeID:id ObjectCountForTypeSample:u32 TotalSizeForTypeSample:u64 ClrInstanceID:u16"},
    {"GCStart", 0x1, 4,
     "Count:u32 Depth:u32 Reason:u32 Type:u32 ClrInstanceID:u16 V2 ClientSequenceNumber:u64"},
    {"GCSuspendEEBegin", 0x1, 4, "Reason:u32 Count:u32 ClrInstanceID:u16"},
    {"GCSuspendEEEnd", 0x1, 4, "ClrInstanceID:u16"},
    {"GCTerminateConcurrentThread", 0x10001, 4, "ClrInstanceID:u16"},
    {"GCTriggered", 0x1, 4, "Reason:u32 ClrInstanceID:u16"},
    {"GenAwareBegin", 0x100000, 4, "Count:u32 ClrInstanceID:u16"},
    {"GenAwareEnd", 0x100000, 4, "Count:u32 ClrInstanceID:u16"},
    {"ILStubGenerated", 0x2000, 4,
     "ClrInstanceID:u16 ModuleID:id StubMethodID:id StubFlags:flags ManagedInteropMethodToken:flags "
     "ManagedInteropMethodNamespace:text ManagedInteropMethodName:text ManagedInteropMethodSignature:text "
     "NativeMethodSignature:text StubMethodSignature:text StubMethodILCode:text"},
    {"IOThreadCreate", 0x10000, 4, "IOThreadCount:u32 RetiredIOThreads:u32 ClrInstanceID:u16"},
    {"IOThreadRetire", 0x10000, 4, "IOThreadCount:u32 RetiredIOThreads:u32 ClrInstanceID:u16"},
    {"IOThreadTerminate", 0x10000, 4, "IOThreadCount:u32 RetiredIOThreads:u32 ClrInstanceID:u16"},
    {"IOThreadUnretire", 0x10000, 4, "IOThreadCount:u32 RetiredIOThreads:u32 ClrInstanceID:u16"},
    {"IncreaseMemoryPressure", 0x1, 5, "BytesAllocated:u64 ClrInstanceID:u16"},
    {"JitInstrumentationDataVerbose", 0x10000000000, 4,
     "ClrInstanceID:u16 MethodFlags:flags DataSize:u32 MethodID:id ModuleID:id MethodToken:flags "
     "MethodNamespace:text MethodName:text MethodSignature:text"},
    {"KnownPathProbed", 0x4, 4, "ClrInstanceID:u16 FilePath:text Source:u16 Result:i32"},
    {"MethodDetails", 0x4000000000, 4,
     "MethodID:id TypeID:id MethodToken:flags TypeParameterCount:u32 LoaderModuleID:id"},
    {"MethodILToNativeMap", 0x20010, 5, "MethodID:id ReJITID:u64 MethodExtent:u8 CountOfMapEntries:u16"},
    {"MethodJitInliningFailed", 0x1010, 5,
     "MethodBeingCompiledNamespace:text MethodBeingCompiledName:text MethodBeingCompiledNameSignature:text "
     "InlinerNamespace:text InlinerName:text InlinerNameSignature:text InlineeNamespace:text "
     "InlineeName:text InlineeNameSignature:text FailAlways:bool FailReason:text ClrInstanceID:u16"},
    {"MethodJitInliningSucceeded", 0x1010, 5,
     "MethodBeingCompiledNamespace:text MethodBeingCompiledName:text MethodBeingCompiledNameSignature:text "
     "InlinerNamespace:text InlinerName:text InlinerNameSignature:text InlineeNamespace:text "
     "InlineeName:text InlineeNameSignature:text ClrInstanceID:u16"},
    {"MethodJitMemoryAllocatedForCode", 0x10, 5,
     "MethodID:id ModuleID:id JitHotCodeRequestSize:u64 JitRODataRequestSize:u64 "
     "AllocatedSizeForJitCode:u64 JitAllocFlag:flags ClrInstanceID:u16"},
    {"MethodJitTailCallFailed", 0x1010, 5,
     "MethodBeingCompiledNamespace:text MethodBeingCompiledName:text MethodBeingCompiledNameSignature:text "
     "CallerNamespace:text CallerName:text CallerNameSignature:text CalleeNamespace:text CalleeName:text "
     "CalleeNameSignature:text TailPrefix:bool FailReason:text ClrInstanceID:u16"},
    {"MethodJitTailCallSucceeded", 0x1010, 5,
     "MethodBeingCompiledNamespace:text MethodBeingCompiledName:text MethodBeingCompiledNameSignature:text "
     "CallerNamespace:text CallerName:text CallerNameSignature:text CalleeNamespace:text CalleeName:text "
     "CalleeNameSignature:text TailPrefix:bool TailCallType:u32 ClrInstanceID:u16"},
    {"MethodJittingStarted", 0x10, 5,
     "MethodID:id ModuleID:id MethodToken:flags MethodILSize:u32 MethodNamespace:text MethodName:text "
     "MethodSignature:text ClrInstanceID:u16"},
    {"MethodLoad", 0x30, 4,
     "MethodID:id ModuleID:id MethodStartAddress:id MethodSize:u32 MethodToken:flags MethodFlags:flags V1 "
     "ClrInstanceID:u16 V2 ReJITID:u64"},
    {"MethodLoadVerbose", 0x30, 5,
     "MethodID:id ModuleID:id MethodStartAddress:id MethodSize:u32 MethodToken:flags MethodFlags:flags "
     "MethodNamespace:text MethodName:text MethodSignature:text V1 ClrInstanceID:u16 V2 ReJITID:u64"},
    {"MethodUnload", 0x30, 4,
     "MethodID:id ModuleID:id MethodStartAddress:id MethodSize:u32 MethodToken:flags MethodFlags:flags V1 "
     "ClrInstanceID:u16 V2 ReJITID:u64"},
    {"MethodUnloadVerbose", 0x30, 5,
     "MethodID:id ModuleID:id MethodStartAddress:id MethodSize:u32 MethodToken:flags MethodFlags:flags "
     "MethodNamespace:text MethodName:text MethodSignature:text V1 ClrInstanceID:u16 V2 ReJITID:u64"},
    {"ModuleLoad", 0x8, 4,
     "ModuleID:id AssemblyID:id ModuleFlags:flags Reserved1:u32 ModuleILPath:text ModuleNativePath:text V1 "
     "ClrInstanceID:u16 V2 ManagedPdbSignature:guid ManagedPdbAge:u32 ManagedPdbBuildPath:text "
     "NativePdbSignature:guid NativePdbAge:u32 NativePdbBuildPath:text V3 NativeBuildID:text"},
    {"ModuleRangeLoad", 0x20000000, 4,
     "ClrInstanceID:u16 ModuleID:id RangeBegin:u32 RangeSize:u32 RangeType:u8"},
    {"ModuleUnload", 0x8, 4,
     "ModuleID:id AssemblyID:id ModuleFlags:flags Reserved1:u32 ModuleILPath:text ModuleNativePath:text V1 "
     "ClrInstanceID:u16 V2 ManagedPdbSignature:guid ManagedPdbAge:u32 ManagedPdbBuildPath:text "
     "NativePdbSignature:guid NativePdbAge:u32 NativePdbBuildPath:text"},
    {"PinObjectAtGCTime", 0x1, 5, "HandleID:id ObjectID:id ObjectSize:u64 TypeName:text ClrInstanceID:u16"},
    {"ProfilerMessage", 0x20000000000, 4, "ClrInstanceID:u16 Message:text"},
    {"R2RGetEntryPoint", 0x2000000000, 4,
     "MethodID:id MethodNamespace:text MethodName:text MethodSignature:text EntryPoint:id ClrInstanceID:u16"},
    {"R2RGetEntryPointStart", 0x2000000000, 4, "MethodID:id ClrInstanceID:u16"},
    {"ResolutionAttempted", 0x4, 4,
     "ClrInstanceID:u16 AssemblyName:text Stage:u16 AssemblyLoadContext:text Result:u16 "
     "ResultAssemblyName:text ResultAssemblyPath:text ErrorMessage:text"},
    {"RuntimeInformationStart", 0x0, 4,
     "ClrInstanceID:u16 Sku:u16 BclMajorVersion:u16 BclMinorVersion:u16 BclBuildNumber:u16 BclQfeNumber:u16 "
     "VMMajorVersion:u16 VMMinorVersion:u16 VMBuildNumber:u16 VMQfeNumber:u16 StartupFlags:flags "
     "StartupMode:u8 CommandLine:text ComObjectGuid:guid RuntimeDllPath:text"},
    {"SetGCHandle", 0x2, 4,
     "HandleID:id ObjectID:id Kind:u32 Generation:u32 AppDomainID:id ClrInstanceID:u16"},
    {"ThreadCreated", 0x10800, 4,
     "ManagedThreadID:id AppDomainID:id Flags:flags ManagedThreadIndex:u32 OSThreadID:u32 ClrInstanceID:u16"},
    {"ThreadCreating", 0x80010000, 4, "ID:id ClrInstanceID:u16"},
    {"ThreadDomainEnter", 0x10800, 4, "ManagedThreadID:id AppDomainID:id ClrInstanceID:u16"},
    {"ThreadPoolDequeue", 0x80010000, 5, "WorkID:id ClrInstanceID:u16"},
    {"ThreadPoolEnqueue", 0x80010000, 5, "WorkID:id ClrInstanceID:u16"},
    {"ThreadPoolIODequeue", 0x80010000, 5, "NativeOverlapped:id Overlapped:id ClrInstanceID:u16"},
    {"ThreadPoolIOEnqueue", 0x80010000, 5,
     "NativeOverlapped:id Overlapped:id MultiDequeues:bool ClrInstanceID:u16"},
    {"ThreadPoolIOPack", 0x10000, 5, "NativeOverlapped:id Overlapped:id ClrInstanceID:u16"},
    {"ThreadPoolMinMaxThreads", 0x10000, 4,
     "MinWorkerThreads:u16 MaxWorkerThreads:u16 MinIOCompletionThreads:u16 MaxIOCompletionThreads:u16 "
     "ClrInstanceID:u16"},
    {"ThreadPoolWorkerThreadAdjustmentAdjustment", 0x10000, 4,
     "AverageThroughput:double NewWorkerThreadCount:u32 Reason:u32 ClrInstanceID:u16"},
    {"ThreadPoolWorkerThreadAdjustmentSample", 0x10000, 4, "Throughput:double ClrInstanceID:u16"},
    {"ThreadPoolWorkerThreadAdjustmentStats", 0x10000, 5,
     "Duration:double Throughput:double ThreadWave:double ThroughputWave:double "
     "ThroughputErrorEstimate:double AverageThroughputErrorEstimate:double ThroughputRatio:double "
     "Confidence:double NewControlSetting:double NewThreadWaveMagnitude:u16 ClrInstanceID:u16"},
    {"ThreadPoolWorkerThreadRetirementStart", 0x10000, 4,
     "ActiveWorkerThreadCount:u32 RetiredWorkerThreadCount:u32 ClrInstanceID:u16"},
    {"ThreadPoolWorkerThreadRetirementStop", 0x10000, 4,
     "ActiveWorkerThreadCount:u32 RetiredWorkerThreadCount:u32 ClrInstanceID:u16"},
    {"ThreadPoolWorkerThreadStart", 0x10000, 4,
     "ActiveWorkerThreadCount:u32 RetiredWorkerThreadCount:u32 ClrInstanceID:u16"},
    {"ThreadPoolWorkerThreadStop", 0x10000, 4,
     "ActiveWorkerThreadCount:u32 RetiredWorkerThreadCount:u32 ClrInstanceID:u16"},
    {"ThreadPoolWorkerThreadWait", 0x10000, 4,
     "ActiveWorkerThreadCount:u32 RetiredWorkerThreadCount:u32 ClrInstanceID:u16"},
    {"ThreadPoolWorkingThreadCount", 0x10000, 5, "Count:u32 ClrInstanceID:u16"},
    {"ThreadRunning", 0x80010000, 4, "ID:id ClrInstanceID:u16"},
    {"ThreadTerminated", 0x10800, 4, "ManagedThreadID:id AppDomainID:id ClrInstanceID:u16"},
    {"TieredCompilationBackgroundJitStart", 0x1000000000, 4, "ClrInstanceID:u16 PendingMethodCount:u32"},
    {"TieredCompilationBackgroundJitStop", 0x1000000000, 4,
     "ClrInstanceID:u16 PendingMethodCount:u32 JittedMethodCount:u32"},
    {"TieredCompilationPause", 0x1000000000, 4, "ClrInstanceID:u16"},
    {"TieredCompilationResume", 0x1000000000, 4, "ClrInstanceID:u16 NewMethodCount:u32"},
    {"TieredCompilationSettings", 0x1000000000, 4, "ClrInstanceID:u16 Flags:flags"},
    {"TypeLoadStart", 0x8000000000, 4, "TypeLoadStartID:u32 ClrInstanceID:u16"},
    {"TypeLoadStop", 0x8000000000, 4,
     "TypeLoadStartID:u32 ClrInstanceID:u16 LoadLevel:u16 TypeID:id TypeName:text"},
    {"WaitHandleWaitStart", 0x40000000000, 5, "WaitSource:u8 AssociatedObjectID:id ClrInstanceID:u16"},
    {"WaitHandleWaitStop", 0x40000000000, 5, "ClrInstanceID:u16"},
    {"YieldProcessorMeasurement", 0x10000, 4,
     "ClrInstanceID:u16 NsPerYield:double EstablishedNsPerYield:double"},
};

constexpr ManifestRow private_rows[] = {
    {"AllocRequest", 0x10, 5, ""},
    {"BGC1stConEnd", 0x1, 4, "ClrInstanceID:u16"},
    {"BGC1stNonConEnd", 0x1, 4, "ClrInstanceID:u16"},
    {"BGC1stSweepEnd", 0x1, 4, "GenNumber:u32 ClrInstanceID:u16"},
    {"BGC2ndConBegin", 0x1, 4, "ClrInstanceID:u16"},
    {"BGC2ndConEnd", 0x1, 4, "ClrInstanceID:u16"},
    {"BGC2ndNonConBegin", 0x1, 4, "ClrInstanceID:u16"},
    {"BGC2ndNonConEnd", 0x1, 4, "ClrInstanceID:u16"},
    {"BGCAllocWaitBegin", 0x1, 4, "Reason:u32 ClrInstanceID:u16"},
    {"BGCAllocWaitEnd", 0x1, 4, "Reason:u32 ClrInstanceID:u16"},
    {"BGCBegin", 0x1, 4, "ClrInstanceID:u16"},
    {"BGCDrainMark", 0x1, 4, "Objects:u64 ClrInstanceID:u16"},
    {"BGCOverflow", 0x1, 4, "Min:id Max:id Objects:u64 IsLarge:u32 ClrInstanceID:u16 V1 GenNumber:u32"},
    {"BGCRevisit", 0x1, 4, "Pages:u64 Objects:u64 IsLarge:u32 ClrInstanceID:u16"},
    {"EEStartupEnd", 0x80000000, 4, ""},
    {"EEStartupStart", 0x80000000, 4, ""},
    {"FailFast", 0x0, 1, ""},
    {"GCFullNotify", 0x1, 4, "GenNumber:u32 IsAlloc:u32 V1 ClrInstanceID:u16"},
    {"GCSettings", 0x1, 4, "SegmentSize:u64 LargeObjectSegmentSize:u64 ServerGC:bool V1 ClrInstanceID:u16"},
    {"JittedMethodRichDebugInfo", 0x40000, 5, ""},
    {"Main", 0x80000000, 4, ""},
    {"MainEnd", 0x80000000, 4, ""},
    {"MulticoreJit", 0x20000, 4, ""},
    {"MulticoreJitMethodCodeReturned", 0x20000, 4, ""},
    {"PinPlugAtGCTime", 0x1, 5, "PlugStart:id PlugEnd:id GapBeforeSize:id ClrInstanceID:u16"},
    {"PrvDestroyGCHandle", 0x4000, 5, "HandleID:id ClrInstanceID:u16"},
    {"PrvFinalizeObject", 0x1, 5, "TypeID:id ObjectID:id ClrInstanceID:u16 TypeName:text"},
    {"PrvSetGCHandle", 0x4000, 5,
     "HandleID:id ObjectID:id Kind:u32 Generation:u32 AppDomainID:id ClrInstanceID:u16"},
    {"SecurityCatchCall", 0x80000000, 4, ""},
};
// clang-format on

}  // namespace

std::span<const ManifestRow> manifest_of(std::string_view provider) {
  if (provider == "DotNETRuntime") return public_rows;
  if (provider == "DotNETRuntimePrivate") return private_rows;
  return {};
}

}  // namespace clrprobe
