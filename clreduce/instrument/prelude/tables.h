/* The large tables of the guards, which follow the first 16,384 cells of the state. A table that a
   program does not need takes no memory, and no time to set up. */

#define __PROMISE_TABLE 16384
#define __ORIGIN_TABLE (__PROMISE_TABLE + 2 * __PROMISES * __ITEMS)
#define __MARK_TABLE (__ORIGIN_TABLE + __TAGS * 6 * __ORIGIN_COUNT)
#define __CELLS (__MARK_TABLE + __MARKS * 4 * __MARK_COUNT)

/* On Oclgrind each variable and buffer is an object of its own, whose number is in the upper half
   of its address: from bit 32 in private memory, and else from bit 48. We add bit 63 to a local
   address, as a generic pointer has it. */
#define __OBJECT(pointer) ((ulong)(pointer) >> 32)
#define __LOCAL (1UL << 63)
#define __IS_GLOBAL(address) ((long)(address) >> 48 > 0)

/* The flags of an access or an object. The lowest byte has a bit for each class of type. */
#define __CLASSES 0xff
#define __IS_CONST 0x100
#define __IS_DEAD 0x200
#define __HAS_UNION 0x400
#define __IS_VOLATILE 0x800
#define __READS 0x1000
#define __WRITES 0x2000
#define __IS_LOOSE 0x4000 /* It may read any type. */
#define __IS_MARKED 0x8000 /* The type of what it stores is remembered. */

/* Takes the tag of provenance.h off a pointer variable. */
#if __TAGS
#define __UNTAG(pointer) (*(private ulong *)&pointer = __plain(*(private ulong *)&pointer))
#else
#define __UNTAG(pointer)
#endif
